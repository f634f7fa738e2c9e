// What refusals mean. Servers agree on neither status nor code, so the words count too. The first row that fits wins.
import type { Model } from '../config/models.ts';
import type { FaultKind } from './fault.ts';

interface Meaning {
  kind: FaultKind;
  what: string;
  fix?: string;
  isLoading?: boolean;
}

type Row = [
  fits: (status: number, text: string, model: Model, waitMs?: number) => boolean,
  meaning: (model: Model) => Meaning,
];

const anyOf = (...signs: RegExp[]) => new RegExp(signs.map(({ source }) => source).join('|'), 'i');

const EMPTY_WALLET = anyOf(
  /insufficient[_ ](quota|balance|credits|funds)|exceeded_current_quota|credit balance is too low/,
  /usage limit for this billing|billing_hard_limit|quotaId\W+\w*PerDay|specified API usage limits|usage_limit_reached/,
  /(out of|no more|all available) credits|spend(ing)?[_ ](limit|cap)|budget(_| has been )exceeded|arrearage/,
  /key limit exceeded|余额不足|额度已用尽/,
);
/** Some providers also say these of a minute's limit, but then they name a wait. */
const SPENT = anyOf(
  /exceeded your current quota|plan and billing|quota.{0,30}(exhausted|used up|depleted)|out of quota/,
  /account.{0,30}suspended|(package|plan|trial|subscription).{0,30}(expired|ended)|top.?up|recharge/,
);
const SHORT_WAIT_MS = 60_000;
const LONG_PERIOD = /per[-_ ]?(day|week|month)|daily|weekly|monthly|\b[RT]PD\b|usage limit|\/ ?(day|month)\b/i;
const SHORT_PERIOD = /per[-_ ]?(min|sec)|\b[RT]P[MS]\b|\/ ?min|concurren/i;
const LOADING =
  /loading (the )?model|model.{0,80}\b(is|still|currently) (loading|being loaded)|warming up|starting up/i;
const THROTTLED = /rate[_ ]limit|too many (tokens|requests)|throttl|overloaded|RESOURCE_EXHAUSTED/i;
const OVERFLOW = anyOf(
  /context_length_exceeded|exceed_context_size|request_too_large|maximum (context|prompt) length/,
  /model token limit|prompt is too long|input token count.*exceeds|reduce the length of the messages/,
  /range of input length|greater than the context length|context size has been exceeded/,
  /exceeds? the (context window|available context|configured limit)/,
  /longer than the (model.s )?(maximum )?(context|model) length|exceeds? context limit|exceeds the context length/,
  /(prompt|input)( is)? too long|prompt exceeds max length|context[_ ]?window[_ ]?exceed|context length exceeded/,
  /maximum allowed input length|token count of \d+ exceeds|configured context size|max_new_tokens. must be <=/,
);
const BAD_KEY = /invalid[_ ]api[_ ]key|api[_ ]key[_ ](not valid|invalid)|incorrect api key|valid api key/i;
const NEEDS_RESPONSES = /v1\/responses|not a chat model|function tools with reasoning_effort/i;
const NO_MODEL =
  /model_not_found|(invalid|unknown|valid|such) model|\bmodel\b.{0,100}not (found|exist)|not found the model|"message":"model: /i;
const NO_TOOLS = /not support tool|support tool use|--jinja|--enable-auto-tool-choice/i;
const BAD_CONTENT = anyOf(
  /invalid_prompt|bio_policy|content[_ ](policy|filter|management|exists risk)|moderation|data_?inspection_?failed/,
  /(inappropriate|sensitive|unsafe|prohibited)[_ ]content|considered high risk/,
  /invalid[_ ](base64[_ ])?image|image_(file_)?too_|image_parse|(process|load|decode|unsupported|support) (the |input )?image/,
  /\bimage\b.{0,60}(exceeds|not (valid|supported)|invalid|illegal|does not match)/,
);
const BAD_PARAMETER = anyOf(
  /(unknown|unsupported|unrecognized|invalid) (request )?(param|field|name|argument)|extra_forbidden|extra inputs/,
  /schema|"param":"(?!messages|input)\w|reasoning.effort|max_(completion_|output_)?tokens|budget_tokens/,
);

const WINDOW = anyOf(
  /n_ctx\W+(\d+)|(?:context|prompt) length (?:is|of) (\d+)|(\d+) maximum/,
  /(?:token limit:|limit of|\bLimit|tokens allowed|should be \[1,) \(?(\d+)/,
  /context limit: \d+ \+ \d+ > (\d+)|context length \((\d+)|(?:input length of|context size is|must be <=) (\d+)/,
);

/** Anything smaller is some other number in the message. */
const SMALLEST_WINDOW = 256;

const says = (sign: RegExp) => (_: number, text: string) => sign.test(text);

function exceedsLimitAlone(text: string): boolean {
  const [, limit, requested] = /Limit (\d+), Requested (\d+)/.exec(text) ?? [];
  return Number(limit) >= SMALLEST_WINDOW && Number(requested) > Number(limit);
}

/** A message that also names a minute, or a short wait, is about that. */
function isSpent(status: number, text: string, waitMs: number | undefined): boolean {
  if (![200, 403, 429].includes(status) || SHORT_PERIOD.test(text)) return false;
  if (waitMs === undefined && SPENT.test(text)) return true;
  return (
    (waitMs ?? Infinity) > SHORT_WAIT_MS && /limit|quota|alloca|allowance|exceed/i.test(text) && LONG_PERIOD.test(text)
  );
}

const NO_API: Record<Model['provider']['api'], Omit<Meaning, 'kind'>> = {
  chat: { what: 'is not the address of a model API', fix: 'Check {url}: most end in /v1.' },
  responses: { what: 'has no Responses API', fix: 'Check {url}, or try api = "chat".' },
  messages: { what: 'has no Messages API', fix: 'Check {url}, or use OPENAI_BASE_URL or api = "chat".' },
};

const overflow = (): Meaning => ({
  kind: 'overflow',
  what: 'found the conversation too long',
  fix: "Check the model's context_window, or use a model with a larger one.",
});

const rejected = (what: string) => (): Meaning => ({ kind: 'rejected', what });

const ROWS: Row[] = [
  [
    (status, text, _, waitMs) => status === 402 || EMPTY_WALLET.test(text) || isSpent(status, text, waitMs),
    () => ({ kind: 'quota', what: 'has no credit or quota left for this key', fix: 'Top it up or wait, then resume.' }),
  ],
  // Groq and OpenAI word this as a rate limit, but no wait makes the request fit.
  [(status, text) => status === 413 || exceedsLimitAlone(text), overflow],
  [(status, text) => status !== 429 && OVERFLOW.test(text), overflow],
  [
    (status, text) => status === 429 || status === 529 || (status !== 401 && THROTTLED.test(text)),
    () => ({ kind: 'rate_limit', what: 'is limiting requests' }),
  ],
  [
    (status, text) => status === 401 || BAD_KEY.test(text),
    ({ provider }) => ({ kind: 'key', what: 'wants a valid key', fix: `Check ${provider.keySetting}.` }),
  ],
  [
    (status, text) => status >= 400 && LOADING.test(text),
    () => ({ kind: 'outage', what: 'is loading the model', fix: 'Resume when it is ready.', isLoading: true }),
  ],
  [says(/tool_use_failed/), () => ({ kind: 'transient', what: "rejected the model's tool call" })],
  [
    (_, text, { provider }) => provider.api === 'chat' && NEEDS_RESPONSES.test(text),
    () => ({ kind: 'wrong_api', what: 'wants the Responses API for this model' }),
  ],
  [says(BAD_CONTENT), rejected('refused what the conversation holds')],
  [
    says(/tools\b.{0,80}(maximum number of items|array too long)/i),
    () => ({ kind: 'fatal', what: 'takes fewer tools', fix: 'Offer fewer, with disabled_tools or a narrower type.' }),
  ],
  [
    says(NO_TOOLS),
    () => ({ kind: 'fatal', what: 'cannot call tools', fix: 'Turn them on in the server, or use a model that can.' }),
  ],
  [
    says(NO_MODEL),
    ({ id }) => ({
      kind: 'unknown_model',
      what: `has no model ${JSON.stringify(id)}`,
      fix: 'Check the name in --model, AGENTD_MODEL or config.toml.',
    }),
  ],
  [
    (status, text) =>
      [404, 405].includes(status) || (status >= 300 && status < 400) || /unexpected endpoint/i.test(text),
    ({ provider }) => ({ kind: 'no_api', ...NO_API[provider.api] }),
  ],
  [
    (status) => status === 403,
    ({ provider }) => ({
      kind: 'fatal',
      what: 'denied access',
      fix: `Check that the key from ${provider.keySetting} may use this model.`,
    }),
  ],
  [
    (status) => [502, 503, 504, 521, 522, 523, 530].includes(status),
    () => ({ kind: 'outage', what: 'is unavailable', fix: 'Resume when the server is well again.' }),
  ],
  [
    (status) => [200, 408, 409].includes(status) || status >= 500,
    () => ({ kind: 'transient', what: 'failed', fix: 'Resume when the server is well again.' }),
  ],
  [
    (status, text) => [400, 415, 422, 451].includes(status) && !BAD_PARAMETER.test(text),
    rejected('refused the request'),
  ],
];

export function meaningOf(status: number, text: string, model: Model, waitMs: number | undefined): Meaning {
  const meaning = ROWS.find(([fits]) => fits(status, text, model, waitMs))?.[1];
  return (
    meaning?.(model) ?? {
      kind: 'fatal',
      what: 'refused the request',
      fix: "Check the model's settings, or use another.",
    }
  );
}

/** The context window that an overflow's text names. */
export function windowIn(text: string): number | undefined {
  const window = Number(WINDOW.exec(text)?.slice(1).find(Boolean));
  return window >= SMALLEST_WINDOW ? window : undefined;
}

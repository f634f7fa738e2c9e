// Decides what an error response means. Servers agree on neither statuses nor error codes, so the text counts too.
import type { Model } from '../../config/models.ts';
import type { FailureKind } from './failure.ts';

interface Classification {
  kind: FailureKind;
  /** Continues a sentence that begins with the server's address. */
  summary: string;
  fix?: string;
  isLoading?: boolean;
}

const anyOf = (...patterns: RegExp[]) => new RegExp(patterns.map(({ source }) => source).join('|'), 'i');

const NO_CREDIT = anyOf(
  /insufficient[_ ](quota|balance|credits|funds)|exceeded_current_quota|credit balance is too low/,
  /usage limit for this billing|billing_hard_limit|quotaId\W+\w*PerDay|specified API usage limits|usage_limit_reached/,
  /(out of|no more|all available) credits|spend(ing)?[_ ](limit|cap)|budget(_| has been )exceeded|arrearage/,
  /key limit exceeded|余额不足|额度已用尽/,
);
/** Some providers also use these words for a per-minute limit, but then they say how long to wait. */
const QUOTA_USED_UP = anyOf(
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
const TOO_MANY_TOOLS = /tools\b.{0,80}(maximum number of items|array too long)/i;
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

const CONTEXT_WINDOW = anyOf(
  /n_ctx\W+(\d+)|(?:context|prompt) length (?:is|of) (\d+)|(\d+) maximum/,
  /(?:token limit:|limit of|\bLimit|tokens allowed|should be \[1,) \(?(\d+)/,
  /context limit: \d+ \+ \d+ > (\d+)|context length \((\d+)|(?:input length of|context size is|must be <=) (\d+)/,
);

/** Anything smaller is some other number in the message. */
const MIN_CONTEXT_WINDOW = 256;

const NO_API: Record<Model['provider']['api'], Omit<Classification, 'kind'>> = {
  chat: { summary: 'is not the address of a model API', fix: 'Check {url}: most end in /v1.' },
  responses: { summary: 'has no Responses API', fix: 'Check {url}, or try api = "chat".' },
  messages: { summary: 'has no Messages API', fix: 'Check {url}, or use OPENAI_BASE_URL or api = "chat".' },
};

/** The order of the checks matters: many errors match several. `waitMs` is the wait that the server asks for. */
export function classify(status: number, text: string, { id, provider }: Model, waitMs?: number): Classification {
  if (status === 402 || NO_CREDIT.test(text) || isQuotaUsedUp(status, text, waitMs))
    return {
      kind: 'quota',
      summary: 'has no credit or quota left for this key',
      fix: 'Top it up or wait, then resume.',
    };
  if (status === 413 || exceedsLimitAlone(text) || (status !== 429 && OVERFLOW.test(text))) {
    const fix = "Check the model's context_window, or use a model with a larger one.";
    return { kind: 'overflow', summary: 'found the conversation too long', fix };
  }
  if (status === 429 || status === 529 || (status !== 401 && THROTTLED.test(text)))
    return { kind: 'rate_limit', summary: 'is limiting requests' };
  if (status === 401 || BAD_KEY.test(text))
    return { kind: 'key', summary: 'wants a valid key', fix: `Check ${provider.keySetting}.` };
  if (status >= 400 && LOADING.test(text))
    return { kind: 'outage', summary: 'is loading the model', fix: 'Resume when it is ready.', isLoading: true };
  if (text.includes('tool_use_failed')) return { kind: 'transient', summary: "rejected the model's tool call" };
  if (provider.api === 'chat' && NEEDS_RESPONSES.test(text))
    return { kind: 'wrong_api', summary: 'wants the Responses API for this model' };
  if (BAD_CONTENT.test(text)) return { kind: 'rejected', summary: 'refused what the conversation holds' };
  if (TOO_MANY_TOOLS.test(text))
    return { kind: 'fatal', summary: 'takes fewer tools', fix: 'Offer fewer, with disabled_tools or a narrower type.' };
  if (NO_TOOLS.test(text))
    return { kind: 'fatal', summary: 'cannot call tools', fix: 'Turn them on in the server, or use a model that can.' };
  if (NO_MODEL.test(text)) {
    const fix = 'Check the name in --model, AGENTD_MODEL or config.toml.';
    return { kind: 'unknown_model', summary: `has no model ${JSON.stringify(id)}`, fix };
  }
  if ([404, 405].includes(status) || (status >= 300 && status < 400) || /unexpected endpoint/i.test(text))
    return { kind: 'no_api', ...NO_API[provider.api] };
  if (status === 403) {
    const fix = `Check that the key from ${provider.keySetting} may use this model.`;
    return { kind: 'fatal', summary: 'denied access', fix };
  }
  if ([502, 503, 504, 521, 522, 523, 530].includes(status))
    return { kind: 'outage', summary: 'is unavailable', fix: 'Resume when the server is well again.' };
  if ([200, 408, 409].includes(status) || status >= 500)
    return { kind: 'transient', summary: 'failed', fix: 'Resume when the server is well again.' };
  if ([400, 415, 422, 451].includes(status) && !BAD_PARAMETER.test(text))
    return { kind: 'rejected', summary: 'refused the request' };
  return { kind: 'fatal', summary: 'refused the request', fix: "Check the model's settings, or use another." };
}

/** The context window that an overflow's text names. */
export function contextWindowIn(text: string): number | undefined {
  const window = Number(CONTEXT_WINDOW.exec(text)?.slice(1).find(Boolean));
  return window >= MIN_CONTEXT_WINDOW ? window : undefined;
}

/** One request is larger than a whole minute's tokens. Groq and OpenAI call this a rate limit, but no wait helps. */
function exceedsLimitAlone(text: string): boolean {
  const [, limit, requested] = /Limit (\d+), Requested (\d+)/.exec(text) ?? [];
  return Number(limit) >= MIN_CONTEXT_WINDOW && Number(requested) > Number(limit);
}

/** An error that mentions a per-minute limit or a short wait is a rate limit, whatever else it says. */
function isQuotaUsedUp(status: number, text: string, waitMs: number | undefined): boolean {
  if (![200, 403, 429].includes(status) || SHORT_PERIOD.test(text)) return false;
  if (waitMs === undefined && QUOTA_USED_UP.test(text)) return true;
  return (
    (waitMs ?? Infinity) > SHORT_WAIT_MS && /limit|quota|alloca|allowance|exceed/i.test(text) && LONG_PERIOD.test(text)
  );
}

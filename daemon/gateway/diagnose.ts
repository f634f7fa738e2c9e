// From a server's refusal to what it means, and from there to words for a person.
import { stripVTControlCharacters } from 'node:util';
import { formatDuration, parseDuration } from '../../shared/domain/duration.ts';
import { at, countAt, parseJson, textOf } from '../../shared/domain/json.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { Model } from '../config/models.ts';
import { Fault, type Refusal } from './fault.ts';
import { meaningOf, windowIn } from './meanings.ts';

/** A longer wait is a quota by another name: better to stop, and be resumed. */
const LONGEST_WAIT_MS = 15 * 60_000;
const MATCHED_CHARS = 4000;
const QUOTED_CHARS = 300;
const SHORTEST_REDACTED_KEY = 4;

export function diagnose(failure: Fault | Refusal, model: Model): Fault {
  if (failure instanceof Fault) return failure;
  const body = Array.isArray(failure.body) ? failure.body[0] : failure.body;
  // Inside a stream the HTTP status is 200, and the real one, if any, is in the error.
  const inner = countAt(body, ['error.status_code', 'error.code', 'error.status', 'code']) ?? 0;
  const status = failure.status === 200 && inner >= 400 && inner < 600 ? inner : failure.status;
  const text = textToMatch(failure);
  const { what, fix, isLoading, ...meaning } = meaningOf(status, text, model, waitIn(failure.headers, text, false));
  // A server that has begun a reply is not away.
  const kind = meaning.kind === 'outage' && failure.status === 200 ? 'transient' : meaning.kind;
  const said = failure.headers.get('location') ?? wordsIn(body) ?? failure.message;
  const cause = status === 200 ? what : `${what} (${status})`;

  if (kind === 'overflow') return new Fault(kind, cause, { said, fix, window: windowIn(text) });
  const waitMs = ['rate_limit', 'transient', 'outage'].includes(kind)
    ? waitIn(failure.headers, text, kind === 'rate_limit')
    : undefined;
  if (!waitMs || waitMs <= LONGEST_WAIT_MS) return new Fault(kind, cause, { said, fix, waitMs, isLoading });
  return new Fault(kind === 'rate_limit' ? 'quota' : 'fatal', cause, {
    said,
    fix: `It asks for a wait of ${formatDuration(waitMs)}: resume then, or use another model.`,
  });
}

/** One short line with the cause and the fix, free of the key and of anything that a terminal would act on. */
export function explain(fault: Fault, { provider }: Model, key: string | undefined, choices: string[] = []): string {
  const quote = (text: string) => {
    const redacted = key && key.length >= SHORTEST_REDACTED_KEY ? redact(text, key) : text;
    const plain = stripVTControlCharacters(redacted.slice(0, MATCHED_CHARS)).replace(/\p{Cc}/gu, ' ');
    return oneLine(plain, QUOTED_CHARS);
  };
  const said = quote(fault.details.said ?? '').replace(/\.$/, '');
  const sentences = [
    `${provider.baseUrl} ${fault.message}${said && `: ${said}`}.`,
    fault.details.effort,
    fault.details.fix?.replace('{url}', () => provider.urlSetting),
    choices.length > 0 && `It lists: ${quote(choices.join(', '))}`,
  ];
  return sentences.filter(Boolean).join(' ');
}

/** The whole error, codes included, less any copy of what the model wrote, which could match anything. */
export const textToMatch = ({ message }: Refusal): string =>
  message.slice(0, MATCHED_CHARS).replace(/"failed_generation":"(\\.|[^"\\])*/, '');

const redact = (text: string, key: string): string =>
  text.replaceAll(key, '[key]').replaceAll(JSON.stringify(key).slice(1, -1), '[key]');

function wordsIn(body: unknown): string | undefined {
  // A router's own message is bland, and its upstream's is in `raw`.
  const raw = textOf(at(body, 'error.metadata.raw'));
  if (raw) return wordsIn(parseJson(raw)) ?? raw;
  if (typeof body === 'string' && body.trimStart().startsWith('<')) return /<title>([^<]*)/i.exec(body)?.[1] ?? '';
  return ['error.message', 'error', 'message', 'detail'].map((path) => textOf(at(body, path))).find(Boolean);
}

function waitIn(headers: Headers, text: string, isLimit: boolean): number | undefined {
  const retryAfter = headers.get('retry-after') ?? '';
  const exhausted = headers.get('x-ratelimit-remaining-requests') === '0' ? 'requests' : 'tokens';
  const waits = [
    Number(headers.get('retry-after-ms')),
    parseDuration(retryAfter),
    retryAfter.endsWith('GMT') ? Date.parse(retryAfter) - Date.now() : undefined,
    parseDuration(/(?:retryDelay\W+|(?:again|retry) (?:in|after) )((?:[\d.]+ ?(?:ms|[smhd]))+)/i.exec(text)?.[1] ?? ''),
    parseDuration(headers.get(`x-ratelimit-reset-${exhausted}`) ?? ''),
    isLimit ? untilReset(headers, text) : undefined,
  ];
  return waits.find((wait) => wait !== undefined && wait > 0);
}

/** Routers copy these headers into the body. The reset is a date in milliseconds or seconds, or a number of seconds. */
function untilReset(headers: Headers, text: string): number | undefined {
  const figure = (name: string) => Number(headers.get(name) ?? new RegExp(`${name}\\W+([\\d.]+)`, 'i').exec(text)?.[1]);
  if (figure('x-ratelimit-remaining') > 0) return undefined;
  const reset = figure('x-ratelimit-reset');
  return reset > 1e12 ? reset - Date.now() : reset > 1e9 ? reset * 1000 - Date.now() : reset * 1000;
}

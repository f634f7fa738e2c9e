// Turns an error response into a `Failure`, and a failure into a message for the user.
import { stripVTControlCharacters } from 'node:util';
import { formatDuration, parseDuration } from '../../../shared/domain/duration.ts';
import { at, countAt, parseJson, textOf } from '../../../shared/domain/json.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { Model } from '../../config/models.ts';
import { classify, contextWindowIn } from './classify.ts';
import { type ErrorResponse, Failure } from './failure.ts';

/** A longer wait is treated as a used-up quota: the agent stops, and can be resumed later. */
const MAX_WAIT_MS = 15 * 60_000;
const MATCHED_CHARS = 4000;
const QUOTED_CHARS = 300;
const MIN_REDACTED_KEY_CHARS = 4;

export function diagnose(response: ErrorResponse, model: Model): Failure {
  const body = Array.isArray(response.body) ? response.body[0] : response.body;
  // Inside a stream the HTTP status is 200, and the real one, if any, is in the error.
  const isInStream = response.status === 200;
  const inner = countAt(body, ['error.status_code', 'error.code', 'error.status', 'code']) ?? 0;
  const status = isInStream && inner >= 400 && inner < 600 ? inner : response.status;
  const text = textToMatch(response);
  const askedWaitMs = requestedWait(response.headers, text);
  const { summary, fix, isLoading, ...classified } = classify(status, text, model, askedWaitMs);
  // A server that has begun a reply is not down.
  const kind = classified.kind === 'outage' && isInStream ? 'transient' : classified.kind;
  const serverMessage = response.headers.get('location') ?? messageIn(body) ?? response.message;
  const cause = status === 200 ? summary : `${summary} (${status})`;

  if (kind === 'overflow')
    return new Failure(kind, cause, { serverMessage, fix, contextWindow: contextWindowIn(text) });
  if (!['rate_limit', 'transient', 'outage'].includes(kind)) return new Failure(kind, cause, { serverMessage, fix });
  const waitMs = askedWaitMs ?? (kind === 'rate_limit' ? waitUntilReset(response.headers, text) : undefined);
  if (!waitMs || waitMs <= MAX_WAIT_MS) return new Failure(kind, cause, { serverMessage, fix, waitMs, isLoading });
  return new Failure(kind === 'rate_limit' ? 'quota' : 'fatal', cause, {
    serverMessage,
    fix: `It asks for a wait of ${formatDuration(waitMs)}: resume then, or use another model.`,
  });
}

/** One short line with the cause and the fix. It never holds the key or terminal escapes. */
export function explain(
  failure: Failure,
  { provider }: Model,
  key: string | undefined,
  modelIds: string[] = [],
): string {
  const quote = (text: string) => {
    const redacted = key && key.length >= MIN_REDACTED_KEY_CHARS ? redact(text, key) : text;
    const plain = stripVTControlCharacters(redacted.slice(0, MATCHED_CHARS)).replace(/\p{Cc}/gu, ' ');
    return oneLine(plain, QUOTED_CHARS);
  };
  const serverMessage = quote(failure.details.serverMessage ?? '').replace(/\.$/, '');
  const sentences = [
    `${provider.baseUrl} ${failure.message}${serverMessage && `: ${serverMessage}`}.`,
    failure.details.retrySummary,
    failure.details.fix?.replace('{url}', () => provider.urlSetting),
    modelIds.length > 0 && `It lists: ${quote(modelIds.join(', '))}`,
  ];
  return sentences.filter(Boolean).join(' ');
}

/** The whole error with its codes. Any copy of the model's output is removed, because that could match any pattern. */
export const textToMatch = ({ message }: ErrorResponse): string =>
  message.slice(0, MATCHED_CHARS).replace(/"failed_generation":"(\\.|[^"\\])*/, '');

const redact = (text: string, key: string): string =>
  text.replaceAll(key, '[key]').replaceAll(JSON.stringify(key).slice(1, -1), '[key]');

function messageIn(body: unknown): string | undefined {
  // A router's own message is generic. The useful one, from the provider behind it, is in `raw`.
  const raw = textOf(at(body, 'error.metadata.raw'));
  if (raw) return messageIn(parseJson(raw)) ?? raw;
  if (typeof body === 'string' && body.trimStart().startsWith('<')) return /<title>([^<]*)/i.exec(body)?.[1] ?? '';
  return ['error.message', 'error', 'message', 'detail'].map((path) => textOf(at(body, path))).find(Boolean);
}

function requestedWait(headers: Headers, text: string): number | undefined {
  const retryAfter = headers.get('retry-after') ?? '';
  const exhausted = headers.get('x-ratelimit-remaining-requests') === '0' ? 'requests' : 'tokens';
  const waits = [
    Number(headers.get('retry-after-ms')),
    parseDuration(retryAfter),
    retryAfter.endsWith('GMT') ? Date.parse(retryAfter) - Date.now() : undefined,
    parseDuration(/(?:retryDelay\W+|(?:again|retry) (?:in|after) )((?:[\d.]+ ?(?:ms|[smhd]))+)/i.exec(text)?.[1] ?? ''),
    parseDuration(headers.get(`x-ratelimit-reset-${exhausted}`) ?? ''),
  ];
  return waits.find((wait) => wait !== undefined && wait > 0);
}

/** Routers copy these headers into the body. The reset is a date in milliseconds or seconds, or a number of seconds. */
function waitUntilReset(headers: Headers, text: string): number | undefined {
  const figure = (name: string) => Number(headers.get(name) ?? new RegExp(`${name}\\W+([\\d.]+)`, 'i').exec(text)?.[1]);
  if (figure('x-ratelimit-remaining') > 0) return undefined;
  const reset = figure('x-ratelimit-reset');
  const waitMs = reset > 1e12 ? reset - Date.now() : reset > 1e9 ? reset * 1000 - Date.now() : reset * 1000;
  return waitMs > 0 ? waitMs : undefined;
}

// Ollama fits a prompt to its window by dropping its oldest messages, and says nothing. Only its counts show it.
import type { Message } from '../../shared/domain/message.ts';
import { CHARS_PER_TOKEN } from '../../shared/domain/usage.ts';
import type { CompletionRequest } from './contract.ts';
import { estimateInput } from './spend.ts';

interface Count {
  /** The model and its quirks, and our estimate: together they tell that a prefix is still the one that was counted. */
  wording: string;
  estimate: number;
  tokens: number;
}

const SMALLEST_WINDOW = 2048;
/** For what a template adds or leaves out from one request to the next. */
const SLACK_TOKENS = 32;
/** No tokenizer gives this many times our estimate. */
const DENSEST = 2.5;

/** Under the last message of each request that was read whole. */
const counts = new WeakMap<Message, Count>();

/** If the server read only part of this request: the most tokens that it is known to have read at once. */
export function noticeDrop(
  request: CompletionRequest,
  wording: string,
  { input: tokens = 0, cached = 0 }: { input?: number; cached?: number },
): number | undefined {
  const { messages } = request;
  const last = messages.at(-1);
  if (!last || tokens < SMALLEST_WINDOW / 2) return undefined;
  const estimate = estimateInput(request);
  // A prompt that is too long even without its history is cut to the token.
  if (tokens >= SMALLEST_WINDOW && Number.isInteger(Math.log2(tokens)) && estimate > tokens * 2) return tokens;

  const before = countBefore(request, wording);
  if (!before || tokens + cached + SLACK_TOKENS >= before.tokens + fewestTokens(before.added)) {
    counts.set(last, { wording, estimate, tokens });
    return undefined;
  }
  // Some servers report a fixed figure, and some only what their cache lacked.
  const lastStep = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant'));
  const mayBeLastStep = tokens < estimateInput({ messages: lastStep, tools: [] }) * DENSEST;
  return tokens === before.tokens || mayBeLastStep ? undefined : Math.max(tokens, before.tokens);
}

/** Windows are mostly powers of two. If that guess has already proved too large, what was read is the better one. */
export function windowAround(tokensRead: number, assumed: number): number {
  const rounded = 2 ** Math.ceil(Math.log2(tokensRead));
  return rounded < assumed ? rounded : Math.min(tokensRead, assumed);
}

/** The count of an earlier request that this one extends, and the messages added since. */
function countBefore({ messages, tools }: CompletionRequest, wording: string) {
  const end = messages.findLastIndex((message) => counts.has(message)) + 1;
  const [prefix, added] = [messages.slice(0, end), messages.slice(end)];
  const last = prefix.at(-1);
  const count = last && counts.get(last);
  if (count?.wording !== wording || count.estimate !== estimateInput({ messages: prefix, tools })) return undefined;
  // Templates leave out the reasoning from before the user's last message, and images go in one.
  const hasNewTurn = added.some((message) => (message.role === 'tool' ? message.image : message.role !== 'assistant'));
  if (hasNewTurn && prefix.some((message) => message.role === 'assistant' && message.echo)) return undefined;
  return { tokens: count.tokens, added };
}

/** A word is at least one token. Replies do not count, since templates leave out parts of them. */
function fewestTokens(messages: readonly Message[]): number {
  const text = messages.flatMap(({ role, content }) => (role === 'assistant' ? [] : content)).join(' ');
  return Math.min(text.match(/\w+/g)?.length ?? 0, text.length / CHARS_PER_TOKEN) * 0.75;
}

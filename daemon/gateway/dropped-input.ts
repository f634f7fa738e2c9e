// Ollama silently drops the oldest messages of a prompt that exceeds its context window. Only the token counts show it.
import type { Message } from '../../shared/domain/message.ts';
import { CHARS_PER_TOKEN } from '../../shared/domain/usage.ts';
import type { CompletionRequest } from './contract.ts';
import { originOf } from './dialects/dialect.ts';
import { Failure } from './errors/failure.ts';
import type { Server } from './server.ts';
import { estimateInput, type ReportedUsage } from './spend.ts';

/** The server's count of a request's input tokens. It applies again only while `encoding` and `estimate` match. */
interface Count {
  /** The model and its quirks. */
  encoding: string;
  estimate: number;
  tokens: number;
}

/** Not checked: their providers reject a prompt that is too long, and a router's counts vary with its back end. */
const HOSTED_MODELS = /claude|gemini|gpt-\d/i;
const MIN_CONTEXT_WINDOW = 2048;
/** Allows for what a chat template adds or leaves out from one request to the next. */
const SLACK_TOKENS = 32;
/** No tokenizer counts this many times our estimate. */
const MAX_TOKENS_PER_ESTIMATE = 2.5;

/** Keyed by the last message of each request that the server read in full. */
const counts = new WeakMap<Message, Count>();

/** Throws an overflow if the server read only part of the request, because its reply may then ignore the task. */
export function checkNothingDropped(
  server: Server,
  request: CompletionRequest,
  quirks: readonly string[],
  usage: ReportedUsage,
): void {
  const { model } = request;
  const { baseUrl } = model.provider;
  if (server.hasKnownWindow(model) || HOSTED_MODELS.test(model.id)) return;
  const tokensRead = detectDrop(request, [originOf(model), ...quirks].join(' '), usage);
  const fix = 'Give the server a larger window (for Ollama, OLLAMA_CONTEXT_LENGTH), and set context_window to match.';
  if (tokensRead || (server.dropsInput.has(model.id) && !model.contextWindow)) {
    const text = `${baseUrl} silently drops what does not fit its window, so the context is kept small. ${fix}`;
    request.onProgress({ type: 'note', text });
  }
  if (!tokensRead) return;
  server.dropsInput.add(model.id);
  const contextWindow = guessWindow(tokensRead, server.contextWindow(model));
  const summary = `silently dropped part of a conversation of more than about ${contextWindow} tokens`;
  request.onProgress({ type: 'retry', reason: `${baseUrl} ${summary}.` });
  throw new Failure('overflow', summary, { fix, contextWindow });
}

/** If the server dropped part of this request, returns the most tokens that it is known to have read at once. */
function detectDrop(request: CompletionRequest, encoding: string, usage: ReportedUsage): number | undefined {
  const { input: tokens = 0, cached = 0 } = usage;
  const { messages } = request;
  const last = messages.at(-1);
  if (!last || tokens < MIN_CONTEXT_WINDOW / 2) return undefined;
  const estimate = estimateInput(request);
  // A prompt that is too long even without its history is cut to exactly the window, which is a power of two.
  if (tokens >= MIN_CONTEXT_WINDOW && Number.isInteger(Math.log2(tokens)) && estimate > tokens * 2) return tokens;

  const before = countBefore(request, encoding);
  if (!before || tokens + cached + SLACK_TOKENS >= before.tokens + fewestTokens(before.added)) {
    counts.set(last, { encoding, estimate, tokens });
    return undefined;
  }
  // A low count is not always a drop: some servers report a constant, and some only the tokens that were not cached.
  const lastStep = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant'));
  const mayBeLastStep = tokens < estimateInput({ messages: lastStep, tools: [] }) * MAX_TOKENS_PER_ESTIMATE;
  return tokens === before.tokens || mayBeLastStep ? undefined : Math.max(tokens, before.tokens);
}

/** Most windows are a power of two. If that guess has already proved too large, this uses the tokens read. */
function guessWindow(tokensRead: number, assumed: number): number {
  const rounded = 2 ** Math.ceil(Math.log2(tokensRead));
  return rounded < assumed ? rounded : Math.min(tokensRead, assumed);
}

/** The count of an earlier request that this one extends, and the messages added since. */
function countBefore({ messages, tools }: CompletionRequest, encoding: string) {
  const end = messages.findLastIndex((message) => counts.has(message)) + 1;
  const [prefix, added] = [messages.slice(0, end), messages.slice(end)];
  const last = prefix.at(-1);
  const count = last && counts.get(last);
  if (count?.encoding !== encoding || count.estimate !== estimateInput({ messages: prefix, tools })) return undefined;
  // A new user message, which an image also needs, makes chat templates drop earlier reasoning, so the count may fall.
  const hasNewTurn = added.some((message) => (message.role === 'tool' ? message.image : message.role !== 'assistant'));
  if (hasNewTurn && prefix.some((message) => message.role === 'assistant' && message.echo)) return undefined;
  return { tokens: count.tokens, added };
}

/** A lower bound: a word is at least one token. Replies are skipped, because chat templates leave out parts of them. */
function fewestTokens(messages: readonly Message[]): number {
  const text = messages.flatMap(({ role, content }) => (role === 'assistant' ? [] : content)).join(' ');
  return Math.min(text.match(/\w+/g)?.length ?? 0, text.length / CHARS_PER_TOKEN) * 0.75;
}

import { isObject, type JsonObject, listOf, objectOf, textOf } from '../../../../shared/domain/json.ts';
import type { AssistantMessage } from '../../../../shared/domain/message.ts';
import type { CompletionRequest } from '../../contract.ts';
import { checkSize, outOfContext, replyUnfinished, replyWithheld } from '../decode.ts';
import { originOf, type Reply, type ReplyReader } from '../dialect.ts';
import { readUsage } from '../openai.ts';
import { splitThinking, ThinkingSplitter, wasOpenedByTemplate } from '../think-tags.ts';
import { addReasoning } from './reasoning.ts';
import { CallCollector } from './tool-calls.ts';

const USAGE_FIELDS = {
  input: ['prompt_tokens'],
  output: ['completion_tokens'],
  cached: [
    'prompt_tokens_details.cached_tokens',
    'prompt_cache_hit_tokens',
    'cached_tokens',
    'cache_read_input_tokens',
  ],
  cacheWrites: ['prompt_tokens_details.cache_write_tokens', 'cache_creation_input_tokens'],
};

export class ChatReader implements ReplyReader {
  readonly #request: CompletionRequest;
  readonly #calls = new CallCollector();
  readonly #reasoning: JsonObject = {};
  readonly #received = { text: '', thinking: '' };
  readonly #isThinkingOpen: boolean;
  readonly #splitter: ThinkingSplitter;
  #usage: unknown;
  #finishReason = '';
  #opaqueChars = 0;

  constructor(request: CompletionRequest) {
    this.#request = request;
    const echo = request.messages.findLast((message) => message.role === 'assistant')?.echo;
    this.#isThinkingOpen =
      echo?.origin === originOf(request.model) && wasOpenedByTemplate(textOf(echo.fields.preamble));
    this.#splitter = new ThinkingSplitter(this.#isThinkingOpen, (channel, text) =>
      request.onProgress({ type: 'delta', channel, text }),
    );
  }

  read(event: unknown): void {
    const chunk = objectOf(event);
    const choice = objectOf(listOf(chunk.choices)[0]);
    this.#usage = chunk.usage ?? choice.usage ?? objectOf(chunk.x_groq).usage ?? this.#usage;
    // Some servers repeat it on every chunk, so it does not end the stream.
    this.#finishReason = textOf(choice.finish_reason) || this.#finishReason;

    const delta = objectOf(choice.delta ?? choice.message);
    this.#addText('thinking', addReasoning(this.#reasoning, delta));
    this.#addText('text', visibleText(delta.content) || textOf(delta.refusal));
    const fragments = delta.function_call ? [{ function: delta.function_call }] : listOf(delta.tool_calls);
    this.#calls.add(fragments.filter(isObject), isObject(choice.message) && !choice.delta);

    if (delta.reasoning_details) this.#opaqueChars += opaqueChars(delta.reasoning_details);
    const chars = this.#received.text.length + this.#received.thinking.length + this.#calls.chars + this.#opaqueChars;
    checkSize(chars, this.#calls.count);
  }

  finish(): Reply {
    this.#checkFinishReason();
    this.#splitter.flush();
    const { usage, reachedLimit } = readUsage(this.#usage, this.#request.model, USAGE_FIELDS);
    const truncated = reachedLimit || /length|max_tokens/i.test(this.#finishReason);
    return { message: this.#message(truncated), usage, truncated };
  }

  #message(truncated: boolean): AssistantMessage {
    const { thinking, answer, preamble } = splitThinking(this.#received.text, this.#isThinkingOpen, truncated);
    const calls = this.#calls.finish();
    const message: AssistantMessage = { role: 'assistant', content: answer, calls };
    const fields = { ...this.#reasoning, ...(preamble && { preamble }) };
    if (this.#received.thinking || thinking) message.thinking = this.#received.thinking + thinking;
    if (Object.keys(fields).length || calls.some((call) => call.echo))
      message.echo = { origin: originOf(this.#request.model), fields };
    return message;
  }

  #addText(channel: 'text' | 'thinking', text: string): void {
    if (!text) return;
    this.#received[channel] += text;
    if (channel === 'text') this.#splitter.add(text);
    else this.#request.onProgress({ type: 'delta', channel, text });
  }

  #checkFinishReason(): void {
    const reason = this.#finishReason;
    if (!reason || /error|abort|insufficient_system_resource|malformed/i.test(reason)) throw replyUnfinished(reason);
    if (/context_window_exceeded/.test(reason)) throw outOfContext();
    if (/content_filter/.test(reason)) throw replyWithheld(reason);
  }
}

/** Mistral sends a list of blocks where others send text. */
const visibleText = (content: unknown): string =>
  typeof content === 'string'
    ? content
    : listOf(content)
        .map((block) => textOf(objectOf(block).text))
        .join('');

/** The size of encrypted reasoning. Readable reasoning is already counted as thinking. */
const opaqueChars = (details: unknown): number =>
  listOf(details).reduce<number>((sum, detail) => sum + textOf(objectOf(detail).data).length + 1, 0);

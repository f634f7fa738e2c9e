import { countAt, isObject, type JsonObject, listOf, objectOf, textOf } from '../../../shared/domain/json.ts';
import type { AssistantMessage } from '../../../shared/domain/message.ts';
import type { CompletionRequest } from '../contract.ts';
import { reportedCost, withReasoning } from '../spend.ts';
import { splitThinking, ThinkingSorter, wasOpenedBefore } from '../think-tags.ts';
import { checkSize, originOf, outOfContext, type Reply, type ReplyReader, unfinished, withheld } from '../wire-api.ts';
import { CallCollector } from './calls.ts';
import { addReasoning } from './reasoning.ts';

/** Spellings of one figure, so the first is taken and none is added. */
const CACHED_FIELDS = [
  'prompt_tokens_details.cached_tokens',
  'prompt_cache_hit_tokens',
  'cached_tokens',
  'cache_read_input_tokens',
];

/** Builds one reply from its chunks. */
export class ChatReader implements ReplyReader {
  readonly #request: CompletionRequest;
  readonly #calls = new CallCollector();
  readonly #reasoning: JsonObject = {};
  readonly #said = { text: '', thinking: '' };
  readonly #isThinkingOpen: boolean;
  readonly #sorter: ThinkingSorter;
  #usage: unknown;
  #finishReason = '';
  #keptChars = 0;

  constructor(request: CompletionRequest) {
    this.#request = request;
    const echo = request.messages.findLast((message) => message.role === 'assistant')?.echo;
    this.#isThinkingOpen = echo?.origin === originOf(request.model) && wasOpenedBefore(textOf(echo.fields.preamble));
    this.#sorter = new ThinkingSorter(this.#isThinkingOpen, (channel, text) =>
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
    this.#say('thinking', addReasoning(this.#reasoning, delta));
    this.#say('text', visibleText(delta.content) || textOf(delta.refusal));
    const fragments = delta.function_call ? [{ function: delta.function_call }] : listOf(delta.tool_calls);
    this.#calls.add(fragments.filter(isObject), isObject(choice.message) && !choice.delta);

    if (delta.reasoning_details) this.#keptChars += opaqueChars(delta.reasoning_details);
    const chars = this.#said.text.length + this.#said.thinking.length + this.#calls.chars + this.#keptChars;
    checkSize(chars, this.#calls.count);
  }

  finish(): Reply {
    this.#checkEnding();
    this.#sorter.flush();
    const [input, output] = [countAt(this.#usage, ['prompt_tokens']), countAt(this.#usage, ['completion_tokens'])];
    const usage = {
      input,
      output: withReasoning(this.#usage, input, output),
      cost: reportedCost(this.#usage),
      cached: countAt(this.#usage, CACHED_FIELDS),
      cacheWrites: countAt(this.#usage, ['prompt_tokens_details.cache_write_tokens', 'cache_creation_input_tokens']),
    };
    // Some servers report a call that they cut short as a finished one.
    const reachedLimit = (output ?? 0) >= (this.#request.model.maxOutputTokens ?? Infinity);
    const truncated = reachedLimit || /length|max_tokens/i.test(this.#finishReason);
    return { message: this.#message(truncated), usage, truncated };
  }

  #message(truncated: boolean): AssistantMessage {
    const { thinking, answer, preamble } = splitThinking(this.#said.text, this.#isThinkingOpen, truncated);
    const calls = this.#calls.finish();
    const message: AssistantMessage = { role: 'assistant', content: answer, calls };
    const fields = { ...this.#reasoning, ...(preamble && { preamble }) };
    if (this.#said.thinking || thinking) message.thinking = this.#said.thinking + thinking;
    if (Object.keys(fields).length || calls.some((call) => call.echo))
      message.echo = { origin: originOf(this.#request.model), fields };
    return message;
  }

  #say(channel: 'text' | 'thinking', text: string): void {
    if (!text) return;
    this.#said[channel] += text;
    if (channel === 'text') this.#sorter.add(text);
    else this.#request.onProgress({ type: 'delta', channel, text });
  }

  #checkEnding(): void {
    const said = this.#finishReason;
    if (!said || /error|abort|insufficient_system_resource|malformed/i.test(said)) throw unfinished(said);
    if (/context_window_exceeded/.test(said)) throw outOfContext();
    if (/content_filter/.test(said)) throw withheld(said);
  }
}

/** Mistral sends a list of blocks where others send text. */
const visibleText = (content: unknown): string =>
  typeof content === 'string'
    ? content
    : listOf(content)
        .map((block) => textOf(objectOf(block).text))
        .join('');

/** Readable reasoning is counted as thinking; this is the rest. */
const opaqueChars = (details: unknown): number =>
  listOf(details).reduce<number>((sum, detail) => sum + textOf(objectOf(detail).data).length + 1, 0);

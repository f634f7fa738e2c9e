import type { RawMessageStreamEvent, StopReason } from '@anthropic-ai/sdk/resources/messages';
import { isObject, type JsonObject, listOf, objectOf, textOf } from '../../../../shared/domain/json.ts';
import type { AssistantMessage, ToolCall } from '../../../../shared/domain/message.ts';
import type { CompletionRequest } from '../../contract.ts';
import { checkSize, finishCall, outOfContext, replyUnfinished, replyWithheld, reportedCost } from '../decode.ts';
import { originOf, type Reply, type ReplyReader } from '../dialect.ts';
import { splitThinking } from '../think-tags.ts';

/** A delta is appended to the block's field of the same name. */
const DELTA_FIELDS = ['text', 'thinking', 'signature', 'partial_json'] as const;

export class MessagesReader implements ReplyReader {
  readonly #request: CompletionRequest;
  readonly #blocks = new Map<unknown, JsonObject>();
  readonly #usage: JsonObject = {};
  #stopReason = '';
  #chars = 0;

  constructor(request: CompletionRequest) {
    this.#request = request;
  }

  read(given: unknown): void {
    const event = objectOf(given);
    // A server that does not stream sends the message alone.
    const type = event.type as RawMessageStreamEvent['type'] | 'message';
    if (type === 'message') this.#readMessage(event);
    else if (type === 'message_start') this.#readMessage(objectOf(event.message));
    else if (type === 'message_delta') this.#readMessage({ ...objectOf(event.delta), usage: event.usage });
    else if (type === 'content_block_start') this.#start(event.index, objectOf(event.content_block));
    else if (type === 'content_block_delta') this.#append(this.#blocks.get(event.index), objectOf(event.delta));
    checkSize(this.#chars, this.#blocks.size);
  }

  finish(): Reply {
    const reason = this.#stopReason as StopReason | '';
    if (!reason) throw replyUnfinished(reason);
    if (reason === 'refusal') throw replyWithheld(reason);
    if (reason === 'model_context_window_exceeded') throw outOfContext();

    const count = (name: string) => (Number.isSafeInteger(this.#usage[name]) ? Number(this.#usage[name]) : 0);
    const [cached, cacheWrites] = [count('cache_read_input_tokens'), count('cache_creation_input_tokens')];
    // Unlike in the other APIs, `input_tokens` does not include cache reads and writes.
    const input = count('input_tokens') + cached + cacheWrites || undefined;
    const output = count('output_tokens') || undefined;
    const usage = { input, output, cached, cacheWrites, cost: reportedCost(this.#usage) };
    return { message: this.#message(), usage, truncated: reason === 'max_tokens' };
  }

  #readMessage({ content, stop_reason, usage }: JsonObject): void {
    for (const [index, block] of listOf(content).entries()) this.#start(index, objectOf(block));
    this.#stopReason = textOf(stop_reason) || this.#stopReason;
    // The counts are running totals, and a later event may leave one out.
    for (const [name, value] of Object.entries(objectOf(usage)))
      if (value && !(Number(value) < 0)) this.#usage[name] = value;
  }

  #start(index: unknown, given: JsonObject): void {
    const { text, thinking, ...block } = given;
    this.#blocks.set(index, block);
    this.#chars += JSON.stringify(block).length;
    this.#append(block, { text, thinking });
  }

  #append(block: JsonObject | undefined, delta: JsonObject): void {
    for (const field of DELTA_FIELDS) {
      const text = textOf(delta[field]);
      if (!block || !text) continue;
      block[field] = textOf(block[field]) + text;
      this.#chars += text.length;
      if (field === 'text' || field === 'thinking') this.#request.onProgress({ type: 'delta', channel: field, text });
    }
  }

  #message(): AssistantMessage {
    const blocks = [...this.#blocks.values()];
    const ofType = (wanted: string) => blocks.filter(({ type }) => type === wanted);
    const tagged = splitThinking(ofType('text').reduce((all, { text }) => all + textOf(text), ''));
    const calls = ofType('tool_use').map(callOf);
    const message: AssistantMessage = { role: 'assistant', content: tagged.answer, calls };
    const thoughts = [...ofType('thinking'), tagged].flatMap(({ thinking }) => textOf(thinking) || []);
    if (thoughts.length) message.thinking = thoughts.join('\n\n');
    if (ofType('thinking').length || ofType('redacted_thinking').length)
      message.echo = { origin: originOf(this.#request.model), fields: { blocks: blocks.flatMap(echoOf) } };
    return message;
  }
}

function callOf({ id, name, input, partial_json }: JsonObject): ToolCall {
  const json = textOf(partial_json).trim() || JSON.stringify(isObject(input) ? input : {});
  return finishCall({ id: textOf(id), name: textOf(name), arguments: json });
}

/** What is stored of a block, to send it back. A call is stored in the message, so only its position is needed. */
function echoOf({ type, text, thinking, signature, data }: JsonObject): JsonObject[] {
  if (type === 'thinking') return [{ type, thinking: textOf(thinking), signature: textOf(signature) }];
  if (type === 'redacted_thinking') return [{ type, data }];
  if (type === 'text') return [{ type, text: textOf(text) }];
  return type === 'tool_use' ? [{ type }] : [];
}

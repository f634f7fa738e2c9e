import type { ResponseStreamEvent } from 'openai/resources/responses/responses';
import { at, countAt, isObject, type JsonObject, listOf, objectOf, textOf } from '../../../shared/domain/json.ts';
import type { CompletionRequest } from '../contract.ts';
import { Refusal } from '../fault.ts';
import { reportedCost, withReasoning } from '../spend.ts';
import { checkSize, originOf, type Reply, type ReplyReader, unfinished, withheld } from '../wire-api.ts';
import { messageOf } from './output.ts';

type EventType = ResponseStreamEvent['type'];

const CHANNELS = new Map<EventType, 'text' | 'thinking'>([
  ['response.output_text.delta', 'text'],
  ['response.refusal.delta', 'text'],
  ['response.reasoning_text.delta', 'thinking'],
  ['response.reasoning_summary_text.delta', 'thinking'],
]);
const ENDINGS = new Map<EventType, string>([
  ['response.completed', 'completed'],
  ['response.incomplete', 'incomplete'],
  ['response.failed', 'failed'],
]);

/** Deltas are only shown. The reply is built from whole items, which repeat them. */
export class ResponsesReader implements ReplyReader {
  readonly #request: CompletionRequest;
  readonly #items: JsonObject[] = [];
  readonly #chars = { inDeltas: 0, inItems: 0 };
  #response: JsonObject = {};

  constructor(request: CompletionRequest) {
    this.#request = request;
  }

  read(given: unknown): void {
    const event = objectOf(given);
    const type = event.type as EventType;
    const text = textOf(event.delta);
    const channel = CHANNELS.get(type);
    if (channel && text) this.#request.onProgress({ type: 'delta', channel, text });
    this.#chars.inDeltas += text.length;

    if (type === 'response.output_item.done' && isObject(event.item)) {
      this.#items.push(event.item);
      this.#chars.inItems += JSON.stringify(event.item).length;
    } else if (ENDINGS.has(type)) this.#response = { ...objectOf(event.response), status: ENDINGS.get(type) };
    // A server that does not stream sends the response alone.
    else if (event.object === 'response') this.#response = event;
    checkSize(Math.max(this.#chars.inDeltas, this.#chars.inItems), 0);
  }

  finish(): Reply {
    const { status, error, output, usage } = this.#response;
    if (error) throw new Refusal(200, { error }, new Headers());
    if (status !== 'completed' && status !== 'incomplete') throw unfinished(textOf(status));
    const reason = textOf(at(this.#response, 'incomplete_details.reason'));
    if (reason === 'content_filter') throw withheld(reason);

    // Some servers leave the last event's copy empty.
    const { model } = this.#request;
    const message = messageOf(listOf(output).length ? listOf(output).filter(isObject) : this.#items, originOf(model));
    checkSize(message.content.length, message.calls.length);
    const [input, written] = [countAt(usage, ['input_tokens']), countAt(usage, ['output_tokens'])];
    const counts = {
      input,
      output: withReasoning(usage, input, written),
      cost: reportedCost(usage),
      cached: countAt(usage, ['input_tokens_details.cached_tokens']),
      cacheWrites: countAt(usage, ['input_tokens_details.cache_write_tokens']),
    };
    // llama.cpp calls a response completed even when it was cut short.
    const reachedLimit = (written ?? 0) >= (model.maxOutputTokens ?? Infinity);
    return { message, usage: counts, truncated: reachedLimit || status === 'incomplete' };
  }
}

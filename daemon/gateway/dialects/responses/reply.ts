import type {
  ResponseOutputMessage,
  ResponseReasoningItem,
  ResponseStreamEvent,
} from 'openai/resources/responses/responses';
import { at, isObject, type JsonObject, listOf, objectOf, textOf } from '../../../../shared/domain/json.ts';
import type { AssistantMessage, ToolCall } from '../../../../shared/domain/message.ts';
import type { CompletionRequest } from '../../contract.ts';
import { ErrorResponse } from '../../errors/failure.ts';
import { checkSize, finishCall, replyUnfinished, replyWithheld } from '../decode.ts';
import { originOf, type Reply, type ReplyReader } from '../dialect.ts';
import { argumentsText, readUsage } from '../openai.ts';

/** What the server needs back in later requests. One is stored with a reply's text, and one with each call. */
export type Echo = {
  /** The reasoning just before it. Servers reject reasoning that no text or call follows. */
  reasoning?: ResponseReasoningItem[];
  id?: string;
  phase?: ResponseOutputMessage['phase'];
};

type EventType = ResponseStreamEvent['type'];

const CHANNELS = new Map<EventType, 'text' | 'thinking'>([
  ['response.output_text.delta', 'text'],
  ['response.refusal.delta', 'text'],
  ['response.reasoning_text.delta', 'thinking'],
  ['response.reasoning_summary_text.delta', 'thinking'],
]);
const FINAL_STATUSES = new Map<EventType, string>([
  ['response.completed', 'completed'],
  ['response.incomplete', 'incomplete'],
  ['response.failed', 'failed'],
]);
const USAGE_FIELDS = {
  input: ['input_tokens'],
  output: ['output_tokens'],
  cached: ['input_tokens_details.cached_tokens'],
  cacheWrites: ['input_tokens_details.cache_write_tokens'],
};

/** Deltas are only for display. The reply is built from the finished items, which repeat their text. */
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
    } else if (FINAL_STATUSES.has(type))
      this.#response = { ...objectOf(event.response), status: FINAL_STATUSES.get(type) };
    // A server that does not stream sends the response alone.
    else if (event.object === 'response') this.#response = event;
    checkSize(Math.max(this.#chars.inDeltas, this.#chars.inItems));
  }

  finish(): Reply {
    const { status, error, output } = this.#response;
    if (error) throw new ErrorResponse(200, { error }, new Headers());
    if (status !== 'completed' && status !== 'incomplete') throw replyUnfinished(textOf(status));
    const reason = textOf(at(this.#response, 'incomplete_details.reason'));
    if (reason === 'content_filter') throw replyWithheld(reason);

    const { model } = this.#request;
    // Some servers leave `output` empty in the final event.
    const items = listOf(output).length ? listOf(output).filter(isObject) : this.#items;
    const message = assistantMessageOf(items, originOf(model));
    checkSize(message.content.length, message.calls.length);
    const { usage, reachedLimit } = readUsage(this.#response.usage, model, USAGE_FIELDS);
    return { message, usage, truncated: reachedLimit || status === 'incomplete' };
  }
}

function assistantMessageOf(items: JsonObject[], origin: string): AssistantMessage {
  const texts: string[] = [];
  const calls: ToolCall[] = [];
  const fields: Echo = {};
  let reasoning: ResponseReasoningItem[] = [];
  // An item's id refers to its reasoning, so the id may be sent back only if the reasoning is.
  const thoughts = items.filter(({ type }) => type === 'reasoning');
  const canReplay = thoughts.length > 0 && thoughts.every(isSelfContained);
  const idOf = (item: JsonObject) => (canReplay && textOf(item.id)) || undefined;

  for (const item of items) {
    if (item.type === 'reasoning' && canReplay) reasoning.push(reasoningOf(item));
    else if (item.type === 'function_call') {
      calls.push({ ...callOf(item), echo: { reasoning, id: idOf(item) } });
      reasoning = [];
    } else if (item.type === 'message' && textsIn(item.content).join('').trim()) {
      texts.push(textsIn(item.content).join(''));
      fields.reasoning = [...(fields.reasoning ?? []), ...reasoning];
      fields.id ??= idOf(item);
      fields.phase = (item.phase as Echo['phase']) ?? undefined;
      reasoning = [];
    }
  }

  const thinking = thoughts.flatMap(({ content, summary }) => textsIn(listOf(content).length ? content : summary));
  const message: AssistantMessage = { role: 'assistant', content: texts.join('\n\n'), calls, echo: { origin, fields } };
  if (thinking.length) message.thinking = thinking.join('\n\n');
  return message;
}

/** Without content, the server would look the item up by its id, and fail because it stores nothing. */
const isSelfContained = (item: JsonObject): boolean => Boolean(item.encrypted_content || listOf(item.content).length);

/** Leaves out `status` and an empty `content`: servers send both, but reject them as input. */
const reasoningOf = ({ id, summary, content, encrypted_content }: JsonObject) =>
  ({
    type: 'reasoning',
    id,
    summary: listOf(summary),
    content: listOf(content).length ? content : undefined,
    encrypted_content: encrypted_content || undefined,
  }) as ResponseReasoningItem;

const callOf = (item: JsonObject): ToolCall =>
  finishCall({ id: textOf(item.call_id), name: textOf(item.name), arguments: argumentsText(item.arguments) });

const textsIn = (parts: unknown): string[] =>
  listOf(parts)
    .map((part) => textOf(objectOf(part).text) || textOf(objectOf(part).refusal))
    .filter(Boolean);

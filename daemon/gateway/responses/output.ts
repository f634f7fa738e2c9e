// From a response's output items to a message, with what the server wants back.
import type { ResponseOutputMessage, ResponseReasoningItem } from 'openai/resources/responses/responses';
import { isObject, type JsonObject, listOf, objectOf, textOf } from '../../../shared/domain/json.ts';
import type { AssistantMessage, ToolCall } from '../../../shared/domain/message.ts';
import { Fault } from '../fault.ts';

/** Kept with a reply's text, and with each call. */
export type Echo = {
  /** The reasoning that led to it. A server refuses reasoning that leads to nothing. */
  reasoning?: ResponseReasoningItem[];
  id?: string;
  phase?: ResponseOutputMessage['phase'];
};

export function messageOf(items: JsonObject[], origin: string): AssistantMessage {
  const texts: string[] = [];
  const calls: ToolCall[] = [];
  const fields: Echo = {};
  let reasoning: ResponseReasoningItem[] = [];
  // An item's id ties it to its reasoning, so the one goes back only with the other.
  const thoughts = items.filter(({ type }) => type === 'reasoning');
  const canReplay = thoughts.length > 0 && thoughts.every(standsAlone);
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

/** With neither, the server would look the item up by its id, and it has stored nothing. */
const standsAlone = (item: JsonObject): boolean => Boolean(item.encrypted_content || listOf(item.content).length);

/** Without `status`, and without an empty `content`: both are given out, but not taken back. */
const reasoningOf = ({ id, summary, content, encrypted_content }: JsonObject) =>
  ({
    type: 'reasoning',
    id,
    summary: listOf(summary),
    content: listOf(content).length ? content : undefined,
    encrypted_content: encrypted_content || undefined,
  }) as ResponseReasoningItem;

function callOf({ call_id, name, arguments: given }: JsonObject): ToolCall {
  if (!textOf(name)) throw new Fault('transient', 'sent a tool call with no name');
  const json = isObject(given) ? JSON.stringify(given) : textOf(given);
  return { id: textOf(call_id), name: textOf(name), arguments: json.trim() ? json : '{}' };
}

const textsIn = (parts: unknown): string[] =>
  listOf(parts)
    .map((part) => textOf(objectOf(part).text) || textOf(objectOf(part).refusal))
    .filter(Boolean);

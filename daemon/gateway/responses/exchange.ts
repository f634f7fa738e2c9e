// One exchange as input items.
import type { ResponseInputContent, ResponseInputItem } from 'openai/resources/responses/responses';
import type { AssistantMessage, Message } from '../../../shared/domain/message.ts';
import { dataUrlOf, functionOf, idsOf, type Image, openingOf, replyText, sequelOf } from '../repair.ts';
import type { Echo } from './output.ts';
import type { Dialect } from './quirks.ts';

export function wireExchange(exchange: readonly Message[], place: number, dialect: Dialect): ResponseInputItem[] {
  const [reply] = exchange;
  if (reply?.role !== 'assistant') {
    const { system, user } = openingOf(exchange);
    return [...(system ? [{ type: 'message', role: 'system', content: system } as const] : []), wireUser(user, [])];
  }

  const ids = idsOf(reply.calls, place, dialect.ownIds);
  const { results, images, text } = sequelOf(exchange, reply.calls, dialect.vision);
  return [
    ...wireReply(reply, ids, dialect),
    ...results.map((output, index) => ({ type: 'function_call_output', call_id: ids[index] ?? '', output }) as const),
    ...(text || images.length ? [wireUser(text, images)] : []),
  ];
}

function wireUser(text: string, images: Image[]): ResponseInputItem {
  if (!images.length) return { type: 'message', role: 'user', content: text };
  const parts = images.flatMap((image): ResponseInputContent[] => [
    { type: 'input_text', text: image.caption },
    { type: 'input_image', image_url: dataUrlOf(image), detail: 'auto' },
  ]);
  return { type: 'message', role: 'user', content: text ? [...parts, { type: 'input_text', text }] : parts };
}

function wireReply({ content, calls, echo }: AssistantMessage, ids: string[], dialect: Dialect): ResponseInputItem[] {
  function recall(fields: Echo = {}): Echo {
    if (echo?.origin !== dialect.origin) return {};
    return dialect.noReasoning ? { phase: fields.phase } : fields;
  }

  const wireCalls = calls.flatMap((call, index): ResponseInputItem[] => {
    const { reasoning = [], id } = recall(call.echo);
    return [...reasoning, { type: 'function_call', id, call_id: ids[index] ?? '', ...functionOf(call) }];
  });
  const text = replyText(content, calls);
  if (!text) return wireCalls;

  const { reasoning = [], id, phase } = recall(echo?.fields);
  const common = { type: 'message', role: 'assistant', phase } as const;
  const message: ResponseInputItem = id
    ? { ...common, id, status: 'completed', content: [{ type: 'output_text', text, annotations: [] }] }
    : { ...common, content: text };
  return [...reasoning, message, ...wireCalls];
}

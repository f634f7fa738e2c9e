// One exchange as chat messages.
import { type JsonObject, listOf, objectOf, textOf } from '../../../shared/domain/json.ts';
import type { AssistantMessage, Message } from '../../../shared/domain/message.ts';
import { BREAKPOINT } from '../cache-hints.ts';
import { dataUrlOf, functionOf, idsOf, type Image, openingOf, replyText, sequelOf } from '../repair.ts';
import type { Dialect } from './quirks.ts';

/** Google's documented stand-in, for a call that Gemini did not make. */
const NO_SIGNATURE = { extra_content: { google: { thought_signature: 'skip_thought_signature_validator' } } };

export function wireExchange(exchange: readonly Message[], place: number, dialect: Dialect): JsonObject[] {
  const isMarked = (message: JsonObject, isLast: boolean) =>
    message.role === 'system' ? dialect.breakpoints : dialect.isRecent && isLast;
  return wireMessages(exchange, place, dialect).map((message, index, { length }) =>
    isMarked(message, index === length - 1) ? withBreakpoint(message) : message,
  );
}

function withBreakpoint({ content, ...message }: JsonObject): JsonObject {
  const parts = typeof content === 'string' ? [{ type: 'text', text: content }] : listOf(content);
  return { ...message, content: [...parts.slice(0, -1), { ...objectOf(parts.at(-1)), ...BREAKPOINT }] };
}

function wireMessages(exchange: readonly Message[], place: number, dialect: Dialect): JsonObject[] {
  const [reply] = exchange;
  if (reply?.role !== 'assistant') {
    const { system, user } = openingOf(exchange);
    return [...(system ? [{ role: 'system', content: system }] : []), wireUser(user, [])];
  }

  const ids = idsOf(reply.calls, place, dialect.ownIds);
  const { results, images, text } = sequelOf(exchange, reply.calls, dialect.vision);
  const wire = [
    wireReply(reply, ids, dialect),
    ...results.map((content, index) => ({ role: 'tool', tool_call_id: ids[index], content })),
  ];
  if (!text && !images.length) return wire;
  if (results.length && dialect.replyAfterResults)
    wire.push(wireReply({ role: 'assistant', content: 'I have the results.', calls: [] }, [], dialect));
  return [...wire, wireUser(text, images)];
}

function wireUser(text: string, images: Image[]): JsonObject {
  if (!images.length) return { role: 'user', content: text };
  const parts = images.flatMap((image) => [
    { type: 'text', text: image.caption },
    { type: 'image_url', image_url: { url: dataUrlOf(image) } },
  ]);
  return { role: 'user', content: text ? [...parts, { type: 'text', text }] : parts };
}

function wireReply({ content, calls, echo }: AssistantMessage, ids: string[], dialect: Dialect): JsonObject {
  const isOwn = echo?.origin === dialect.origin;
  const { content: thinkingBlocks, preamble, ...reasoning } = isOwn && !dialect.noReasoning ? echo.fields : {};
  const text = textOf(preamble) + replyText(content, calls);
  const wire: JsonObject = {
    role: 'assistant',
    content: thinkingBlocks ? [...listOf(thinkingBlocks), ...(text ? [{ type: 'text', text }] : [])] : text,
    ...reasoning,
  };
  // Moonshot takes an empty string for a missing one.
  if (dialect.reasoningRequired) wire.reasoning_content ||= ' ';
  if (calls.length)
    wire.tool_calls = calls.map((call, index) => ({
      ...(dialect.signatureRequired && index === 0 && NO_SIGNATURE),
      ...(isOwn && call.echo),
      id: ids[index],
      type: 'function',
      function: functionOf(call),
    }));
  return wire;
}

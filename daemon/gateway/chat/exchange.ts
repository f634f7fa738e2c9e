// One exchange in a form that the strictest servers accept, whatever state it was stored in.
import type { AssistantMessage, Message, ToolCall, ToolMessage } from '../../../shared/domain/message.ts';
import { isObject, type JsonObject, listOf, parseJson, wellFormedJson } from '../json.ts';
import type { Dialect } from './quirks.ts';

/** Google's documented stand-in, for a call that Gemini did not make. */
const NO_SIGNATURE = { extra_content: { google: { thought_signature: 'skip_thought_signature_validator' } } };

const LONGEST_TOOL_NAME = 64;

export function wireExchange(exchange: readonly Message[], place: number, dialect: Dialect): JsonObject[] {
  const [reply] = exchange;
  if (reply?.role !== 'assistant') return wireOpening(exchange);

  const ids = idsOf(reply.calls, place, dialect);
  const stored = new Map(exchange.filter((message) => message.role === 'tool').map((result) => [result.index, result]));
  const results = ids.map((id, index) => ({
    role: 'tool',
    tool_call_id: id,
    content: resultText(stored.get(index), dialect),
  }));
  const images = dialect.vision ? ids.flatMap((_, index) => imageParts(stored.get(index))) : [];
  // A system message anywhere but first is refused, so a late one goes as the user's.
  const text = joinText(exchange.filter(({ role }) => role === 'user' || role === 'system'));

  const wire = [wireReply(reply, ids, dialect), ...results];
  if (results.length && !text && !images.length) return wire;
  if (results.length && dialect.replyAfterResults)
    wire.push(wireReply({ role: 'assistant', content: 'I have the results.', calls: [] }, [], dialect));
  return [...wire, wireUser(text, images)];
}

function wireOpening(opening: readonly Message[]): JsonObject[] {
  const system = joinText(opening.filter(({ role }) => role === 'system'));
  const user = wireUser(joinText(opening.filter(({ role }) => role === 'user')), []);
  return system ? [{ role: 'system', content: system }, user] : [user];
}

function wireUser(text: string, images: JsonObject[]): JsonObject {
  if (!images.length) return { role: 'user', content: text || 'Continue.' };
  return { role: 'user', content: text ? [...images, { type: 'text', text }] : images };
}

function wireReply({ content, calls, echo }: AssistantMessage, ids: string[], dialect: Dialect): JsonObject {
  const isOwn = echo?.origin === dialect.origin;
  const { content: thinkingBlocks, ...reasoning } = isOwn && !dialect.noReasoning ? echo.fields : {};
  const text = content.trim() ? content : calls.length ? '' : '(no reply)';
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
      function: {
        name: call.name.replace(/[^\w-]/g, '_').slice(0, LONGEST_TOOL_NAME) || '_',
        arguments: argumentsOf(call),
      },
    }));
  return wire;
}

/** The server's own ids where they will do, even if an earlier reply had them: some templates rely on their form. */
function idsOf(calls: ToolCall[], place: number, { ownIds }: Dialect): string[] {
  const given = calls.map(({ id }) => id);
  if (!ownIds && given.every(Boolean) && new Set(given).size === given.length) return given;
  const digits = (number: number) => number.toString(36).padStart(4, '0');
  return calls.map((_, index) => `c${digits(place)}${digits(index)}`);
}

/** Servers parse past arguments, and one bad call would fail every later request. Its result says what was wrong. */
function argumentsOf(call: ToolCall): string {
  const parsed = parseJson(call.arguments);
  if (!isObject(parsed)) return '{}';
  return /\\ud[89a-f]/i.test(call.arguments) ? wellFormedJson(parsed) : call.arguments;
}

function resultText(result: ToolMessage | undefined, { vision }: Dialect): string {
  if (!result) return 'This call was interrupted, and its result is unknown.';
  if (result.image && !vision) return `${result.content}\n(The image is left out: this model cannot see images.)`;
  return result.content || '(no output)';
}

/** Only a user message may hold an image. */
function imageParts(result: ToolMessage | undefined): JsonObject[] {
  if (!result?.image) return [];
  return [
    { type: 'text', text: `The image from call ${result.index + 1} (${result.name}):` },
    { type: 'image_url', image_url: { url: `data:${result.image.mediaType};base64,${result.image.base64}` } },
  ];
}

const joinText = (messages: Message[]): string =>
  messages.flatMap(({ content }) => (content.trim() ? content : [])).join('\n\n');

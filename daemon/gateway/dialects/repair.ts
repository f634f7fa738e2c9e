// Repairs stored messages so that the strictest servers accept them: no blank text, missing result or invalid call.
import { isObject, parseJson, wellFormedJson } from '../../../shared/domain/json.ts';
import type { AssistantMessage, Message, ToolCall, ToolMessage } from '../../../shared/domain/message.ts';
import { cutMiddle } from '../../../shared/domain/truncate.ts';

export interface Result {
  /** The call must be sent with this id too. */
  id: string;
  content: string;
  isError: boolean;
}

export interface Image {
  caption: string;
  mediaType: string;
  base64: string;
}

/** A reply and what follows it. The first exchange has no reply, and only it may have a system prompt. */
export interface Exchange {
  system?: string;
  reply?: AssistantMessage;
  /** One for each of the reply's calls, in the same order. */
  results: Result[];
  /** The images of the results and of the user, and `text`, make up a user message. There is none if both are empty. */
  images: Image[];
  text: string;
}

export interface RepairOptions {
  vision: boolean;
  generateIds?: boolean;
  /** The API accepts only letters, digits, `_` and `-` in a call's id. */
  plainIds?: boolean;
}

const MAX_TOOL_NAME_CHARS = 64;
const MAX_INVALID_JSON_CHARS = 2000;
const MAX_ARGUMENT_DEPTH = 100;
const DEFAULT_USER_TEXT = 'Continue.';
const NO_VISION = '(The image is left out: this model cannot see images.)';

export function repairExchange(messages: readonly Message[], position: number, options: RepairOptions): Exchange {
  const [reply] = messages;
  const attached = messages.flatMap(attachedImageOf);
  const seen = options.vision ? attached : [];
  const unseen = attached.length > seen.length ? `\n${NO_VISION}` : '';
  if (reply?.role !== 'assistant') {
    const text = textFrom(messages, ['user']) + unseen || DEFAULT_USER_TEXT;
    return { system: textFrom(messages, ['system']), results: [], images: seen, text };
  }
  const stored = new Map(messages.filter((message) => message.role === 'tool').map((result) => [result.index, result]));
  const results = callIdsOf(reply.calls, position, options).map((id, index) => {
    const result = stored.get(index);
    return { id, content: resultText(result, options.vision), isError: Boolean(result?.isError) };
  });
  const images = options.vision ? results.flatMap((_, index) => imageOf(stored.get(index))) : [];
  // Servers accept a system message only at the start, so a later one is sent as the user's.
  const text = textFrom(messages, ['user', 'system']) + unseen || (results.length ? '' : DEFAULT_USER_TEXT);
  return { reply, results, images: [...images, ...seen], text };
}

export const dataUrlOf = ({ mediaType, base64 }: Image): string => `data:${mediaType};base64,${base64}`;

export const replyText = (content: string, calls: ToolCall[]): string =>
  content.trim() ? content : calls.length ? '' : '(no reply)';

/** Prefers the server's ids, even if an earlier reply used them too, because some chat templates rely on their form. */
function callIdsOf(calls: ToolCall[], position: number, { generateIds, plainIds }: RepairOptions): string[] {
  const given = calls.map(({ id }) => id);
  const isUsable = (id: string) => (plainIds ? /^[\w-]+$/.test(id) : Boolean(id));
  if (!generateIds && given.every(isUsable) && new Set(given).size === given.length) return given;
  const digits = (number: number) => number.toString(36).padStart(4, '0');
  return calls.map((_, index) => `c${digits(position)}${digits(index)}`);
}

export const functionOf = (call: ToolCall): { name: string; arguments: string } => ({
  name: call.name.replace(/[^\w-]/g, '_').slice(0, MAX_TOOL_NAME_CHARS) || '_',
  arguments: argumentsOf(call),
});

/** Servers parse the arguments of past calls, so invalid JSON would fail every later request unless it is wrapped. */
function argumentsOf(call: ToolCall): string {
  const parsed = parseJson(call.arguments);
  if (!isObject(parsed) || isDeeperThan(MAX_ARGUMENT_DEPTH, parsed))
    return wellFormedJson({ invalid_json: cutMiddle(call.arguments, MAX_INVALID_JSON_CHARS) });
  return /\\ud[89a-f]/i.test(call.arguments) ? wellFormedJson(parsed) : call.arguments;
}

const isDeeperThan = (levels: number, value: unknown): boolean =>
  typeof value === 'object' &&
  value !== null &&
  (levels === 0 || Object.values(value).some((inner) => isDeeperThan(levels - 1, inner)));

function resultText(result: ToolMessage | undefined, vision: boolean): string {
  if (!result) return 'This call was interrupted, and its result is unknown.';
  if (result.image && !vision) return `${result.content}\n${NO_VISION}`;
  return result.content || '(no output)';
}

function imageOf(result: ToolMessage | undefined): Image[] {
  if (!result?.image) return [];
  return [{ caption: `The image from call ${result.index + 1} (${result.name}):`, ...result.image }];
}

function attachedImageOf(message: Message): Image[] {
  if (message.role !== 'user' || !message.image) return [];
  return [{ caption: `The image ${message.attached?.label}, from the user:`, ...message.image }];
}

export const textFrom = (messages: readonly Message[], roles: Message['role'][]): string =>
  messages.flatMap(({ role, content }) => (roles.includes(role) && content.trim() ? content : [])).join('\n\n');

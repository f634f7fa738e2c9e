// Repairs stored messages so that the strictest servers accept them: no blank text, missing result or invalid call.
import { isObject, parseJson, wellFormedJson } from '../../../shared/domain/json.ts';
import type { Message, ToolCall, ToolMessage } from '../../../shared/domain/message.ts';
import { cutMiddle } from '../../../shared/domain/truncate.ts';

export interface Image {
  caption: string;
  mediaType: string;
  base64: string;
}

/** What follows a reply: a result for each call, then perhaps a user message. Only that message may hold images. */
interface FollowUp {
  results: string[];
  images: Image[];
  /** Empty only if there are results or images. */
  text: string;
}

const MAX_TOOL_NAME_CHARS = 64;
const MAX_INVALID_JSON_CHARS = 2000;
const MAX_ARGUMENT_DEPTH = 100;
const DEFAULT_USER_TEXT = 'Continue.';

/** The prompts that come before the first reply. */
export const openingOf = (opening: readonly Message[]): { system: string; user: string } => ({
  system: joinText(opening.filter(({ role }) => role === 'system')),
  user: joinText(opening.filter(({ role }) => role === 'user')) || DEFAULT_USER_TEXT,
});

export function followUpOf(messages: readonly Message[], calls: ToolCall[], vision: boolean): FollowUp {
  const stored = new Map(messages.filter((message) => message.role === 'tool').map((result) => [result.index, result]));
  const results = calls.map((_, index) => stored.get(index));
  // Servers accept a system message only at the start, so a later one is sent as the user's.
  const text = joinText(messages.filter(({ role }) => role === 'user' || role === 'system'));
  return {
    results: results.map((result) => resultText(result, vision)),
    images: vision ? results.flatMap(imageOf) : [],
    text: text || (calls.length ? '' : DEFAULT_USER_TEXT),
  };
}

export const dataUrlOf = ({ mediaType, base64 }: Image): string => `data:${mediaType};base64,${base64}`;

export const replyText = (content: string, calls: ToolCall[]): string =>
  content.trim() ? content : calls.length ? '' : '(no reply)';

/** Prefers the server's ids, even if an earlier reply used them too, because some chat templates rely on their form. */
export function callIdsOf(calls: ToolCall[], position: number, generateIds = false): string[] {
  const given = calls.map(({ id }) => id);
  if (!generateIds && given.every(Boolean) && new Set(given).size === given.length) return given;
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
  if (result.image && !vision) return `${result.content}\n(The image is left out: this model cannot see images.)`;
  return result.content || '(no output)';
}

function imageOf(result: ToolMessage | undefined): Image[] {
  if (!result?.image) return [];
  return [{ caption: `The image from call ${result.index + 1} (${result.name}):`, ...result.image }];
}

const joinText = (messages: Message[]): string =>
  messages.flatMap(({ content }) => (content.trim() ? content : [])).join('\n\n');

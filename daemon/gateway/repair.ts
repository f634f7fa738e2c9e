// Stored messages in a form that the strictest servers accept, whatever state they were stored in. For every API.
import { isObject, parseJson, wellFormedJson } from '../../shared/domain/json.ts';
import type { Message, ToolCall, ToolMessage } from '../../shared/domain/message.ts';
import { cutMiddle } from '../../shared/domain/truncate.ts';

export interface Image {
  caption: string;
  mediaType: string;
  base64: string;
}

/** What follows a reply: a result for each call, then perhaps a user message, since only that may hold an image. */
interface Sequel {
  results: string[];
  images: Image[];
  /** Empty only if there are results or images. */
  text: string;
}

const LONGEST_TOOL_NAME = 64;
const LONGEST_INVALID_JSON = 2000;
const DEEPEST_ARGUMENTS = 100;
const NOTHING_SAID = 'Continue.';

export const openingOf = (opening: readonly Message[]): { system: string; user: string } => ({
  system: joinText(opening.filter(({ role }) => role === 'system')),
  user: joinText(opening.filter(({ role }) => role === 'user')) || NOTHING_SAID,
});

export function sequelOf(exchange: readonly Message[], calls: ToolCall[], vision: boolean): Sequel {
  const stored = new Map(exchange.filter((message) => message.role === 'tool').map((result) => [result.index, result]));
  const results = calls.map((_, index) => stored.get(index));
  // A system message anywhere but first is refused, so a late one goes as the user's.
  const text = joinText(exchange.filter(({ role }) => role === 'user' || role === 'system'));
  return {
    results: results.map((result) => resultText(result, vision)),
    images: vision ? results.flatMap(imageOf) : [],
    text: text || (calls.length ? '' : NOTHING_SAID),
  };
}

export const dataUrlOf = ({ mediaType, base64 }: Image): string => `data:${mediaType};base64,${base64}`;

export const replyText = (content: string, calls: ToolCall[]): string =>
  content.trim() ? content : calls.length ? '' : '(no reply)';

/** The server's own ids where they will do, even if an earlier reply had them: some templates rely on their form. */
export function idsOf(calls: ToolCall[], place: number, ownIds = false): string[] {
  const given = calls.map(({ id }) => id);
  if (!ownIds && given.every(Boolean) && new Set(given).size === given.length) return given;
  const digits = (number: number) => number.toString(36).padStart(4, '0');
  return calls.map((_, index) => `c${digits(place)}${digits(index)}`);
}

export const functionOf = (call: ToolCall): { name: string; arguments: string } => ({
  name: call.name.replace(/[^\w-]/g, '_').slice(0, LONGEST_TOOL_NAME) || '_',
  arguments: argumentsOf(call),
});

/** Servers parse past arguments, and one bad call would fail every later request. The model still sees its mistake. */
function argumentsOf(call: ToolCall): string {
  const parsed = parseJson(call.arguments);
  if (!isObject(parsed) || isDeeperThan(DEEPEST_ARGUMENTS, parsed))
    return wellFormedJson({ invalid_json: cutMiddle(call.arguments, LONGEST_INVALID_JSON) });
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

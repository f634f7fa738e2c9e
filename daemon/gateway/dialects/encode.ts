// What the dialects share in writing a request. The history is encoded one exchange at a time, and cached.
import { wellFormedJson } from '../../../shared/domain/json.ts';
import type { Message } from '../../../shared/domain/message.ts';
import type { Model } from '../../config/models.ts';
import { originOf, type Quirk } from './dialect.ts';
import { type Exchange, repairExchange, type RepairOptions } from './repair.ts';

/** Everything besides the messages that affects how they are encoded. Each active quirk is a flag. */
export type EncodeOptions<QuirkName extends string = never> = Partial<Record<QuirkName, boolean>> & CommonOptions;

interface CommonOptions extends RepairOptions {
  origin: string;
  /** The provider caches a prompt only up to a block that has `BREAKPOINT`. */
  breakpoints?: boolean;
}

export const BREAKPOINT = { cache_control: { type: 'ephemeral' } } as const;

/** Moonshot requires a type even on a property that accepts any value. */
export const TYPED_SCHEMAS: Quirk = { patterns: [/type is not defined|must have a \W*type\W* key/] };

interface Encoded {
  messages: Message[];
  optionsKey: string;
  /** For each exchange: its bytes, and the place in `messages` at which it ends. */
  parts: Buffer[];
  ends: number[];
}

/** Each history as it was last encoded, by its first message. Messages are immutable, so the same ones give the same bytes. */
const cache = new WeakMap<Message, Encoded>();

export const optionsFor = (model: Model, quirks: readonly string[]) => ({
  origin: originOf(model),
  vision: model.vision,
  ...Object.fromEntries(quirks.map((name) => [name, true])),
});

/** Joins parts that are already JSON, so that each step copies the history but does not serialize it again. */
export function assembleBody(fields: object, tools: string[], historyKey: string, history: Buffer[]): Buffer {
  const offered = tools.length ? `,"tools":[${tools.join(',')}]` : '';
  const head = `${JSON.stringify(fields).slice(0, -1)}${offered},"${historyKey}":[`;
  return Buffer.concat([Buffer.from(head), ...history, Buffer.from(']}')]);
}

/** Returns the elements of the history's JSON array, with the commas between them. */
export function encodeHistory<Options extends EncodeOptions>(
  history: readonly Message[],
  options: Options,
  encodeExchange: (exchange: Exchange, options: Options, hasBreakpoint: boolean) => object[],
): Buffer[] {
  const optionsKey = JSON.stringify(options);
  const ends: number[] = [];
  for (let at = 0; at < history.length; at++) if (history[at]?.role === 'assistant') ends.push(at);
  ends.push(history.length);
  const now: Encoded = { messages: [...history], optionsKey, parts: [], ends };
  // The last breakpoint writes the provider's cache, and the one before it reads what the previous step wrote.
  const breakpoints = options.breakpoints ? 2 : 0;
  const [first] = history;
  const before = first && cache.get(first);
  if (before?.optionsKey === optionsKey) now.parts = before.parts.slice(0, countAlike(before, now, breakpoints));

  for (let position = now.parts.length; position < ends.length; position++) {
    const exchange = repairExchange(history.slice(ends[position - 1] ?? 0, ends[position]), position, options);
    const hasBreakpoint = position >= ends.length - breakpoints;
    const elements = wellFormedJson(encodeExchange(exchange, options, hasBreakpoint)).slice(1, -1);
    now.parts.push(Buffer.from(position ? `,${elements}` : elements));
  }
  if (first) cache.set(first, now);
  return now.parts;
}

/** How many exchanges the two begin with that have the same messages, and a breakpoint in neither. */
function countAlike(a: Encoded, b: Encoded, breakpoints: number): number {
  let same = 0;
  while (same < a.messages.length && a.messages[same] === b.messages[same]) same++;
  let count = Math.max(0, Math.min(a.ends.length, b.ends.length) - breakpoints);
  while (count > 0 && (a.ends[count - 1] !== b.ends[count - 1] || (a.ends[count - 1] ?? 0) > same)) count--;
  return count;
}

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

/** Keyed by each exchange's last message. Messages are immutable, so the same ones give the same bytes. */
const cache = new WeakMap<Message, { messages: Message[]; position: number; key: string; bytes: Buffer }>();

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
  const plainKey = JSON.stringify(options);
  return splitBeforeReplies(history).map((messages, position, { length }) => {
    // The last breakpoint writes the provider's cache, and the one before it reads what the previous step wrote.
    const hasBreakpoint = Boolean(options.breakpoints) && position >= length - 2;
    const key = hasBreakpoint ? `breakpoint ${plainKey}` : plainKey;
    const last = messages.at(-1);
    const cached = last && cache.get(last);
    if (cached?.position === position && cached.key === key && areSame(cached.messages, messages)) return cached.bytes;

    const exchange = repairExchange(messages, position, options);
    const elements = wellFormedJson(encodeExchange(exchange, options, hasBreakpoint)).slice(1, -1);
    const bytes = Buffer.from(position ? `,${elements}` : elements);
    if (last) cache.set(last, { messages, position, key, bytes });
    return bytes;
  });
}

function splitBeforeReplies(messages: readonly Message[]): Message[][] {
  const exchanges: Message[][] = [[]];
  for (const message of messages) {
    if (message.role === 'assistant') exchanges.push([]);
    exchanges.at(-1)?.push(message);
  }
  return exchanges;
}

const areSame = (a: Message[], b: Message[]): boolean =>
  a.length === b.length && a.every((message, index) => message === b[index]);

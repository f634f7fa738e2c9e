import { wellFormedJson } from '../../shared/domain/json.ts';
import type { Message } from '../../shared/domain/message.ts';

/** Everything besides the messages themselves that decides how they are written. */
export type BaseDialect<Quirk extends string = never> = Partial<Record<Quirk, boolean>> & {
  origin: string;
  vision: boolean;
  /** The provider caches only up to a marked place. */
  breakpoints?: boolean;
  /** Set for the exchanges to mark: the last, to write the cache, and the one before, to read what the last step wrote. */
  isRecent?: boolean;
};

interface Encoded {
  exchange: readonly Message[];
  place: number;
  dialect: string;
  bytes: Buffer;
}

/** Under each exchange's last message. Messages never change, so the same ones give the same bytes. */
const cache = new WeakMap<Message, Encoded>();

/** The elements of the history's array, with their commas. Only what is new since the last step is converted. */
export function encodeHistory<Dialect extends BaseDialect>(
  messages: readonly Message[],
  dialect: Dialect,
  wireExchange: (exchange: readonly Message[], place: number, dialect: Dialect) => object[],
): Buffer[] {
  const older = { dialect, dialectName: JSON.stringify(dialect) };
  const recent = { dialect: { ...dialect, isRecent: true }, dialectName: `${older.dialectName} recent` };
  return splitBeforeReplies(messages).map((exchange, place, { length }) => {
    const { dialect, dialectName } = older.dialect.breakpoints && place >= length - 2 ? recent : older;
    const last = exchange.at(-1);
    const known = last && cache.get(last);
    if (known?.place === place && known.dialect === dialectName && areSame(known.exchange, exchange))
      return known.bytes;

    const elements = wellFormedJson(wireExchange(exchange, place, dialect)).slice(1, -1);
    const bytes = Buffer.from(place ? `,${elements}` : elements);
    if (last) cache.set(last, { exchange, place, dialect: dialectName, bytes });
    return bytes;
  });
}

/** An exchange is a reply with the results and messages that follow it. The first has no reply. */
function splitBeforeReplies(messages: readonly Message[]): Message[][] {
  const exchanges: Message[][] = [[]];
  for (const message of messages) {
    if (message.role === 'assistant') exchanges.push([]);
    exchanges.at(-1)?.push(message);
  }
  return exchanges;
}

const areSame = (a: readonly Message[], b: readonly Message[]): boolean =>
  a.length === b.length && a.every((message, index) => message === b[index]);

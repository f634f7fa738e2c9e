import type { Message } from '../../shared/domain/message.ts';
import { wellFormedJson } from './json.ts';

interface Encoded {
  exchange: readonly Message[];
  place: number;
  dialect: string;
  bytes: Buffer;
}

/** Under each exchange's last message. Messages never change, so the same ones give the same bytes. */
const cache = new WeakMap<Message, Encoded>();

/** The elements of the history's array, with their commas. Only what is new since the last step is converted. */
export function encodeHistory<Dialect>(
  messages: readonly Message[],
  dialect: Dialect,
  wireExchange: (exchange: readonly Message[], place: number, dialect: Dialect) => object[],
): Buffer[] {
  const dialectName = JSON.stringify(dialect);
  return splitBeforeReplies(messages).map((exchange, place) => {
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

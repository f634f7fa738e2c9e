// Lets programs that use no proxy reach a host by its name. Nothing is looked up: each name gets a loopback address of its own.
import type { Socket } from 'node:dgram';
import dns from 'dns-packet';
import { parseDestination } from '../../../shared/domain/destination.ts';

/** How the addresses that stand for names begin. */
export const NAME_ADDRESSES = '127.77.0.';
const MAX_NAMES = 250;
const NO_SUCH_NAME = 3;
/** No host has such a name, and tests use them to see a look-up fail. */
const NEVER_A_HOST = /\.(?:invalid|arpa)$/;

/** `prepare` is awaited before a name's address is told, so that something can listen there by then. */
export function serveNames(socket: Socket, prepare: (host: string, address: string) => Promise<void>): void {
  const addresses = new Map<string, string>();

  function addressOf(host: string | undefined): string | undefined {
    if (!host || NEVER_A_HOST.test(host)) return undefined;
    if (!addresses.has(host) && addresses.size < MAX_NAMES)
      addresses.set(host, `${NAME_ADDRESSES}${addresses.size + 1}`);
    return addresses.get(host);
  }

  async function answer(query: Buffer): Promise<Buffer> {
    const { id, questions: [question] = [] } = dns.decode(query);
    const host = parseDestination(`http://${question?.name ?? ''}`)?.host;
    const data = addressOf(host);
    const isAsked = question?.type === 'A' && host && data;
    if (isAsked) await prepare(host, data);
    return dns.encode({
      id,
      type: 'response',
      flags: dns.RECURSION_DESIRED | dns.RECURSION_AVAILABLE | (data ? 0 : NO_SUCH_NAME),
      questions: question ? [question] : [],
      answers: isAsked ? [{ type: 'A', name: question.name, ttl: 0, data }] : [],
    });
  }

  let waiting = 0;
  socket
    .on('error', () => {})
    .on('message', (query, { address, port }) => {
      if (waiting >= MAX_NAMES) return;
      waiting++;
      void answer(query)
        .then((reply) => socket.send(reply, port, address))
        .catch(() => {})
        .finally(() => waiting--);
    });
}

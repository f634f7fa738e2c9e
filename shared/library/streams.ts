// The library's iterators. Each has a connection of its own, so that leaving one leaves nothing open in the daemon.
import { setMaxListeners } from 'node:events';
import { type Client, connectIfRunning } from '../client/connect.ts';
import type { Connection } from '../client/connection.ts';
import { journalEvents, memberPages } from '../client/pages.ts';
import { oldestRequests } from '../client/requests.ts';
import { deferred } from '../domain/async.ts';
import { AgentdError } from '../domain/errors.ts';
import type { AgentEvent } from '../domain/events.ts';
import type { Request } from '../domain/request.ts';
import type { MemberRecord } from '../domain/swarm.ts';
import type { WaitOptions } from './types.ts';

const MAX_UNREAD_EVENTS = 100_000;

type Reader<T> = (connection: Connection, id: string) => AsyncIterable<T>;

/** Turns a reader into a method of the library. Its iterators end when `client` closes. */
export function streamer(client: Client) {
  const closing = new AbortController();
  const closed = new AgentdError('unavailable', 'The connection is closed, or the daemon has gone. Connect again.');
  setMaxListeners(0, closing.signal);
  void client.closed.then(() => closing.abort(closed));

  return <T>(read: Reader<T>) =>
    async function* (id: string, { signal }: WaitOptions = {}): AsyncGenerator<T> {
      const signals = signal ? [signal, closing.signal] : [closing.signal];
      const check = () => signals.forEach((each) => each.throwIfAborted());
      const connection = await connectIfRunning(client.daemon.home);
      if (!connection) throw closed;
      for (const each of signals) each.addEventListener('abort', connection.close);
      try {
        check();
        for await (const value of read(connection, id)) {
          check();
          yield value;
        }
      } catch (error) {
        check();
        throw error;
      } finally {
        for (const each of signals) each.removeEventListener('abort', connection.close);
        connection.close();
      }
    };
}

export const eventsOf = (connection: Connection, id: string) => journalEvents(connection, id, true);

export async function* membersOf(connection: Connection, id: string): AsyncGenerator<MemberRecord> {
  for await (const { records } of memberPages(connection, id, true)) yield* records;
}

export async function* requestsOf(connection: Connection, id: string): AsyncGenerator<Request> {
  const stop = new AbortController();
  let fault: unknown;
  void connection
    .request('wait', { id })
    .catch((error) => (fault = error))
    .then(() => {
      stop.abort();
      connection.close();
    });
  try {
    for await (const oldest of oldestRequests(connection, id)) if (oldest) yield oldest;
  } catch (error) {
    if (fault || !stop.signal.aborted) throw fault ?? error;
  }
}

export async function* liveEventsOf(connection: Connection, id: string) {
  let unread: { agentId: string; event: AgentEvent }[] = [];
  let arrival = deferred<void>();
  let isOver = false;
  connection.listen({
    event(notification) {
      if (unread.push(notification) > MAX_UNREAD_EVENTS) connection.close();
      arrival.resolve();
    },
    reset() {},
  });
  await connection.request('watch', { id });
  const ended = connection.request('wait', { id }).finally(() => {
    isOver = true;
    arrival.resolve();
  });
  ended.catch(() => {});
  while (!isOver || unread.length > 0) {
    await arrival.promise;
    if (unread.length > MAX_UNREAD_EVENTS)
      throw new AgentdError(
        'usage',
        `Over ${MAX_UNREAD_EVENTS} events were left unread. Read faster, or use events().`,
      );
    const batch = unread;
    [unread, arrival] = [[], deferred()];
    yield* batch;
  }
  await ended;
}

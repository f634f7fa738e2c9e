// The library's iterators. Each has a connection of its own, so that leaving one leaves nothing open in the daemon.
import { setMaxListeners } from 'node:events';
import { type Client, connectIfRunning } from '../client/connect.ts';
import type { Connection } from '../client/connection.ts';
import { deferred } from '../domain/deferred.ts';
import { AgentdError } from '../domain/errors.ts';
import type { AgentEvent, DurableEvent } from '../domain/events.ts';
import type { Request } from '../domain/request.ts';
import type { MemberRecord } from '../domain/swarm.ts';
import type { WaitOptions } from './types.ts';

const MAX_UNREAD_EVENTS = 100_000;

type Reader<T> = (connection: Connection, id: string) => AsyncIterable<T>;

/** Makes methods of readers. They end with `client`. */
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

export async function* eventsOf({ request }: Connection, id: string): AsyncGenerator<DurableEvent> {
  for (let cursor = 0, more = true; more; ) {
    const page = await request('log', { id, cursor, wait: true });
    yield* page.events;
    ({ cursor, more } = page);
  }
}

export async function* membersOf({ request }: Connection, id: string): AsyncGenerator<MemberRecord> {
  for (let cursor = 0, more = true; more; ) {
    const page = await request('members', { id, cursor, wait: true });
    yield* page.records;
    ({ cursor, more } = page);
  }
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
    for (let oldest: Request | undefined; ; ) {
      [oldest] = (await connection.request('approvals', { id, whileOldest: oldest?.id ?? null })).requests;
      if (oldest) yield oldest;
    }
  } catch (error) {
    if (fault || !stop.signal.aborted) throw fault ?? error;
  }
}

export async function* watched(connection: Connection, id: string) {
  let unread: { agentId: string; event: AgentEvent }[] = [];
  let arrival = deferred<void>();
  let isOver = false;
  connection.listen({
    event(heard) {
      if (unread.push(heard) > MAX_UNREAD_EVENTS) connection.close();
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

// The daemon hands out long lists a page at a time. These read them to the end, holding one page in memory.
import type { DurableEvent } from '../domain/events.ts';
import type { DaemonApi, Results } from '../protocol/api.ts';
import type { Peer } from '../protocol/peer.ts';

/** Anything that can call the daemon's methods. */
export interface Requester {
  request: Peer<DaemonApi>['request'];
}

/** The records of running agents and swarms, and with `all` of ended ones too. */
export async function* listPages({ request }: Requester, all = false): AsyncGenerator<Results['list']> {
  for (let after: string | null | undefined; after !== null; ) {
    const page: Results['list'] = await request('list', { all, after });
    yield page;
    after = page.next;
  }
}

/** An agent's journal from `cursor` on. With `wait`, it goes on until the agent has ended. */
export async function* journalPages(
  { request }: Requester,
  id: string,
  { cursor = 0, wait = false, withOutput = false } = {},
) {
  for (let more = true, output = withOutput ? '' : undefined; more; ) {
    const page = await request('log', { id, cursor, wait, output });
    yield page;
    // The whole id, since a prefix may stop being unique.
    ({ id, cursor, more, output } = page);
  }
}

export async function* journalEvents(daemon: Requester, id: string, wait = false): AsyncGenerator<DurableEvent> {
  for await (const { events } of journalPages(daemon, id, { wait })) yield* events;
}

/** A swarm's members in the order of their ending. With `wait`, it goes on until the swarm has ended. */
export async function* memberPages({ request }: Requester, id: string, wait = false) {
  for (let cursor = 0, more = true; more; ) {
    const page = await request('members', { id, cursor, wait });
    yield page;
    ({ cursor, more } = page);
  }
}

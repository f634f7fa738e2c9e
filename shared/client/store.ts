// A client's live copy of the daemon's state. It knows no transport, so it serves the terminal and the page alike.
import { AgentdError } from '../domain/errors.ts';
import type { AgentEvent } from '../domain/events.ts';
import { type AgentRecord, isRunning } from '../domain/record.ts';
import type { ClientApi } from '../protocol/api.ts';
import { AgentMap } from '../view/agents.ts';
import { type Conversation, createConversation, extendConversation } from '../view/conversation.ts';
import { journalPages, listPages, type Requester } from './pages.ts';

const RECONNECT_MS = 500;
/** Beyond this many ended agents, those that ended first are dropped. */
const ENDED_KEPT = 3000;

const GONE = 'The daemon is gone; waiting for it. "agentd start" starts it.';
const OTHER_VERSION = 'The daemon is back as another version of agentd. Quit, and open this again.';

/** A connection that has said hello. */
export interface StoreConnection extends Requester {
  listen(listener: ClientApi): void;
  closed: Promise<void>;
  close(): void;
}

interface Followed {
  conversation: Conversation;
  cursor: number;
  /** Live events that wait while the log is being read. */
  held: AgentEvent[] | null;
  loading: Promise<void>;
}

export class Store {
  readonly agents = new AgentMap();
  readonly #followed = new Map<string, Followed>();
  readonly #listeners = new Set<() => void>();
  readonly #ended = new Set<string>();
  readonly #reconnect: () => Promise<StoreConnection | null>;
  #connection: StoreConnection | null = null;
  #isClosed = false;
  #isOutdated = false;

  /** Watches every agent through `connection`, and once that is lost through whatever `reconnect` gives. */
  constructor(connection: StoreConnection, reconnect: () => Promise<StoreConnection | null>) {
    this.#reconnect = reconnect;
    this.#use(connection);
  }

  get isConnected(): boolean {
    return this.#connection !== null;
  }

  /** Why there is no connection and what to do about it, or null while there is one. */
  get outage(): string | null {
    if (this.#connection) return null;
    return this.#isOutdated ? OTHER_VERSION : GONE;
  }

  readonly request: StoreConnection['request'] = (method, params) =>
    this.#connection?.request(method, params) ??
    Promise.reject(
      this.#isOutdated
        ? new AgentdError('version', OTHER_VERSION)
        : new AgentdError('unavailable', 'The daemon is not running. `agentd start` starts it.'),
    );

  /** Called at every event, so a view should only note that it is due to be drawn. */
  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Adds records that a view has fetched. One that is known already is kept, since the live feed is newer. */
  add(records: AgentRecord[]): void {
    for (const record of records) if (!this.agents.has(record.id)) this.#apply(record.id, { type: 'snapshot', record });
  }

  /** Adds the agents that ended last, of which the live feed says nothing. A swarm's members crowd out no others. */
  async loadEnded(): Promise<{ leftOut: number; problems: string[] }> {
    const isMember = ({ swarmId }: AgentRecord) => Number(swarmId !== null);
    const endOf = ({ endedAt, createdAt }: AgentRecord) => Date.parse(endedAt ?? createdAt);
    const problems: string[] = [];
    let kept: AgentRecord[] = [];
    let count = 0;
    for await (const page of listPages(this, true)) {
      kept = [...kept, ...page.records, ...page.swarms]
        .sort((a, b) => isMember(b) - isMember(a) || endOf(a) - endOf(b))
        .slice(-ENDED_KEPT);
      count += page.records.length + page.swarms.length;
      problems.push(...page.problems);
    }
    this.add(kept);
    return { leftOut: count - kept.length + problems.length, problems };
  }

  /** An agent's whole conversation, which is kept up to date until `unfollow`. */
  async follow(id: string): Promise<Conversation> {
    let followed = this.#followed.get(id);
    if (!followed) {
      followed = { conversation: createConversation(), cursor: 0, held: null, loading: Promise.resolve() };
      this.#followed.set(id, followed);
      this.#catchUp(id, followed);
    }
    await followed.loading;
    return followed.conversation;
  }

  unfollow(id: string): void {
    this.#followed.delete(id);
  }

  close(): void {
    this.#isClosed = true;
    this.#connection?.close();
  }

  #use(connection: StoreConnection): void {
    if (this.#isClosed) return connection.close();
    this.#connection = connection;
    connection.listen({ event: ({ agentId, event }) => this.#apply(agentId, event), reset: () => this.#resync() });
    // Whatever makes it fail also closes the connection.
    connection.request('watch', {}).catch(() => {});
    this.#resync();
    void connection.closed.then(async () => {
      this.#connection = null;
      this.#changed();
      while (!this.#isClosed && !this.#connection) {
        await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
        if (!this.#isClosed) await this.#retry();
      }
    });
  }

  async #retry(): Promise<void> {
    const outage = this.outage;
    try {
      const connection = await this.#reconnect();
      this.#isOutdated = false;
      if (connection) return this.#use(connection);
    } catch (error) {
      this.#isOutdated = error instanceof AgentdError && error.code === 'version';
    }
    if (this.outage !== outage) this.#changed();
  }

  /** Events were missed. What still runs is announced again; what has ended meanwhile has to be asked for. */
  #resync(): void {
    for (const [id, record] of this.agents) {
      if (!isRunning(record) && !this.#followed.has(id)) continue;
      const isStale = () => this.agents.get(id) === record;
      this.request('show', { id }).then(
        (now) => isStale() && this.#apply(id, { type: 'snapshot', record: now }),
        (error) => error?.code === 'unknown' && this.#apply(id, { type: 'removed' }),
      );
    }
    for (const [id, followed] of this.#followed) this.#catchUp(id, followed);
    this.#changed();
  }

  #catchUp(id: string, followed: Followed): void {
    const read = async () => {
      followed.held = [];
      try {
        for await (const page of journalPages(this, id, { cursor: followed.cursor })) {
          extendConversation(followed.conversation, { type: 'retry', reason: 'its start was missed' });
          for (const event of page.events) extendConversation(followed.conversation, event);
          followed.cursor = page.cursor;
        }
        // Deltas before the last durable event belong to a reply that the log has given whole.
        const replied = followed.held.findLastIndex(
          ({ type }) => type === 'message.assistant' || type === 'turn.ended',
        );
        for (const [index, event] of followed.held.entries()) {
          if ('seq' in event || index > replied) extendConversation(followed.conversation, event);
        }
      } finally {
        followed.held = null;
        this.#changed();
      }
    };
    followed.loading = followed.loading.then(read, read);
    followed.loading.catch(() => {});
  }

  #apply(id: string, event: AgentEvent): void {
    this.agents.apply(id, event);
    const followed = this.#followed.get(id);
    if (followed?.held) followed.held.push(event);
    // After a gap, the log has to come first.
    else if (followed && 'seq' in event && event.seq > followed.conversation.seq + 1) this.#catchUp(id, followed);
    else if (followed) extendConversation(followed.conversation, event);
    if (event.type === 'snapshot' || event.type === 'turn.ended') this.#dropOldEnded(id);
    this.#changed();
  }

  #dropOldEnded(id: string): void {
    const record = this.agents.get(id);
    this.#ended.delete(id);
    if (record && !isRunning(record)) this.#ended.add(id);
    for (const oldest of this.#ended) {
      if (this.#ended.size <= ENDED_KEPT) break;
      this.#ended.delete(oldest);
      if (!this.#followed.has(oldest)) this.agents.delete(oldest);
    }
  }

  #changed(): void {
    for (const listener of this.#listeners) listener();
  }
}

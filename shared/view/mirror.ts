// A client's live copy of the daemon's state. It knows no transport, so it serves the terminal and the page alike.
import { journalPages } from '../client/pages.ts';
import { AgentdError } from '../domain/errors.ts';
import type { AgentEvent } from '../domain/events.ts';
import { type AgentRecord, isRunning } from '../domain/record.ts';
import type { ClientApi, DaemonApi } from '../protocol/api.ts';
import type { Peer } from '../protocol/peer.ts';
import { type Board, updateBoard } from './board.ts';
import { type Conversation, createConversation, extendConversation } from './conversation.ts';

const RECONNECT_MS = 500;
/** Beyond this many ended agents, those that ended first are dropped. */
export const ENDED_KEPT = 3000;

const GONE = 'The daemon is gone; waiting for it. "agentd start" starts it.';
const OTHER_VERSION = 'The daemon is back as another version of agentd. Quit, and open this again.';

/** A connection that has said hello. */
export interface Link {
  request: Peer<DaemonApi>['request'];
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

export class Mirror {
  readonly board: Board = new Map();
  readonly #followed = new Map<string, Followed>();
  readonly #listeners = new Set<() => void>();
  readonly #ended = new Set<string>();
  readonly #reconnect: () => Promise<Link | null>;
  #link: Link | null = null;
  #isClosed = false;
  #isOutdated = false;

  /** Watches every agent through `link`, and once that is lost through whatever `reconnect` gives. */
  constructor(link: Link, reconnect: () => Promise<Link | null>) {
    this.#reconnect = reconnect;
    this.#adopt(link);
  }

  get isConnected(): boolean {
    return this.#link !== null;
  }

  /** Why there is no connection and what to do about it, or null while there is one. */
  get outage(): string | null {
    if (this.#link) return null;
    return this.#isOutdated ? OTHER_VERSION : GONE;
  }

  readonly request: Link['request'] = (method, params) =>
    this.#link?.request(method, params) ??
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

  /** Adds records that were asked for, such as those of ended agents. What the live feed has said stands. */
  learn(records: AgentRecord[]): void {
    for (const record of records) if (!this.board.has(record.id)) this.#hear(record.id, { type: 'snapshot', record });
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
    this.#link?.close();
  }

  #adopt(link: Link): void {
    if (this.#isClosed) return link.close();
    this.#link = link;
    link.listen({ event: ({ agentId, event }) => this.#hear(agentId, event), reset: () => this.#resync() });
    // Whatever makes it fail also closes the link.
    link.request('watch', {}).catch(() => {});
    this.#resync();
    void link.closed.then(async () => {
      this.#link = null;
      this.#changed();
      while (!this.#isClosed && !this.#link) {
        await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
        if (!this.#isClosed) await this.#retry();
      }
    });
  }

  async #retry(): Promise<void> {
    const outage = this.outage;
    try {
      const link = await this.#reconnect();
      this.#isOutdated = false;
      if (link) return this.#adopt(link);
    } catch (error) {
      this.#isOutdated = error instanceof AgentdError && error.code === 'version';
    }
    if (this.outage !== outage) this.#changed();
  }

  /** Events were missed. What still runs is announced again; what has ended meanwhile has to be asked for. */
  #resync(): void {
    for (const [id, { record }] of this.board) {
      if (!isRunning(record) && !this.#followed.has(id)) continue;
      const isStale = () => this.board.get(id)?.record === record;
      this.request('show', { id }).then(
        (now) => isStale() && this.#hear(id, { type: 'snapshot', record: now }),
        (error) => error?.code === 'unknown' && this.#hear(id, { type: 'removed' }),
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
        for (const [place, event] of followed.held.entries()) {
          if ('seq' in event || place > replied) extendConversation(followed.conversation, event);
        }
      } finally {
        followed.held = null;
        this.#changed();
      }
    };
    followed.loading = followed.loading.then(read, read);
    followed.loading.catch(() => {});
  }

  #hear(id: string, event: AgentEvent): void {
    updateBoard(this.board, id, event);
    const followed = this.#followed.get(id);
    if (followed?.held) followed.held.push(event);
    // After a gap, the log has to come first.
    else if (followed && 'seq' in event && event.seq > followed.conversation.seq + 1) this.#catchUp(id, followed);
    else if (followed) extendConversation(followed.conversation, event);
    if (event.type === 'snapshot' || event.type === 'turn.ended') this.#bound(id);
    this.#changed();
  }

  #bound(id: string): void {
    const record = this.board.get(id)?.record;
    this.#ended.delete(id);
    if (record && !isRunning(record)) this.#ended.add(id);
    for (const oldest of this.#ended) {
      if (this.#ended.size <= ENDED_KEPT) break;
      this.#ended.delete(oldest);
      if (!this.#followed.has(oldest)) this.board.delete(oldest);
    }
  }

  #changed(): void {
    for (const listener of this.#listeners) listener();
  }
}

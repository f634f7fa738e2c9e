import { AgentdError } from '../../../shared/domain/errors.ts';
import type { Connection } from './connection.ts';
import type { Server } from './server.ts';

/** The process that the connections belong to. */
export interface Owner {
  home: string;
  markVariable: string;
}

/** The longest delay that a timer takes. */
export const LONGEST_MS = 2 ** 31 - 1;

interface Entry {
  connection: Connection;
  borrowers: number;
  idle?: NodeJS.Timeout;
}

/** One connection for each distinct target, kept while anyone has it and for a while after. */
export class Pool {
  readonly owner: Owner;
  readonly #entries = new Map<string, Entry>();
  /** Those that were let go, until their processes are gone. */
  readonly #leaving = new Set<Promise<void>>();
  #isClosed = false;

  constructor(owner: Owner) {
    this.owner = owner;
  }

  async borrow({ target, settings }: Server, until: AbortSignal): Promise<Connection> {
    const { Connection } = await import('./connection.ts');
    until.throwIfAborted();
    if (this.#isClosed) throw new AgentdError('unavailable', 'The daemon is stopping.');
    const key = JSON.stringify(target);
    const entry = this.#entries.get(key) ?? { connection: new Connection(this.owner), borrowers: 0 };
    this.#entries.set(key, entry);
    clearTimeout(entry.idle);
    entry.borrowers++;
    until.addEventListener('abort', () => {
      if (--entry.borrowers > 0) return;
      entry.idle = setTimeout(() => this.#letGo(key), Math.min(settings.idleTimeoutMs, LONGEST_MS)).unref();
    });
    return entry.connection;
  }

  /** Ends the sessions at an address, which belong to the login that they began under. */
  async reset(url: string): Promise<void> {
    const there = [...this.#entries].filter(([key]) => JSON.parse(key).url === url);
    await Promise.all(there.map(([, { connection }]) => connection.reset()));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const key of this.#entries.keys()) this.#letGo(key);
    await Promise.all(this.#leaving);
  }

  #letGo(key: string): void {
    const leaving = this.#entries.get(key)?.connection.reset();
    this.#entries.delete(key);
    if (!leaving) return;
    this.#leaving.add(leaving);
    void leaving.finally(() => this.#leaving.delete(leaving));
  }
}

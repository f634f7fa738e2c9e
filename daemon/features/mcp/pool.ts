import { AgentdError } from '../../../shared/domain/errors.ts';
import type { Connection } from './connection.ts';
import { LONGEST_MS, type PoolOwner, type Server } from './server.ts';

interface Shared {
  connection: Connection;
  borrowers: number;
  idle?: NodeJS.Timeout;
}

/** One connection for each distinct target, kept while anyone has it and for a while after. */
export class Pool {
  readonly owner: PoolOwner;
  readonly #connections = new Map<string, Shared>();
  /** Those that were let go, until their processes are gone. */
  readonly #leaving = new Set<Promise<void>>();
  #isClosed = false;

  constructor(owner: PoolOwner) {
    this.owner = owner;
  }

  async borrow({ target, settings }: Server, until: AbortSignal): Promise<Connection> {
    const { Connection } = await import('./connection.ts');
    until.throwIfAborted();
    if (this.#isClosed) throw new AgentdError('unavailable', 'The daemon is stopping.');
    const key = JSON.stringify(target);
    const shared = this.#connections.get(key) ?? { connection: new Connection(this.owner), borrowers: 0 };
    this.#connections.set(key, shared);
    clearTimeout(shared.idle);
    shared.borrowers++;
    until.addEventListener('abort', () => {
      if (--shared.borrowers > 0) return;
      shared.idle = setTimeout(() => this.#letGo(key), Math.min(settings.idleTimeoutMs, LONGEST_MS)).unref();
    });
    return shared.connection;
  }

  /** Ends the sessions at an address, which belong to the login that they began under. */
  async reset(url: string): Promise<void> {
    const there = [...this.#connections].filter(([key]) => JSON.parse(key).url === url);
    await Promise.all(there.map(([, { connection }]) => connection.reset()));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const key of this.#connections.keys()) this.#letGo(key);
    await Promise.all(this.#leaving);
  }

  #letGo(key: string): void {
    const leaving = this.#connections.get(key)?.connection.reset();
    this.#connections.delete(key);
    if (!leaving) return;
    this.#leaving.add(leaving);
    void leaving.finally(() => this.#leaving.delete(leaving));
  }
}

import { MAX_TIMER_MS } from '../../../shared/domain/countdown.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import type { Connection } from './connection.ts';
import type { PoolOwner, Server } from './server.ts';

interface Shared {
  connection: Connection;
  borrowers: number;
  idle?: NodeJS.Timeout;
}

/** One connection for each distinct target. It is closed once nobody has used it for its idle timeout. */
export class Pool {
  readonly owner: PoolOwner;
  readonly #connections = new Map<string, Shared>();
  /** Evicted connections whose processes have yet to end. */
  readonly #closing = new Set<Promise<void>>();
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
      shared.idle = setTimeout(() => this.#evict(key), Math.min(settings.idleTimeoutMs, MAX_TIMER_MS)).unref();
    });
    return shared.connection;
  }

  /** For a login or a logout: ends the sessions at this address, since they began under the old login. */
  async reset(url: string): Promise<void> {
    const matching = [...this.#connections].filter(([key]) => JSON.parse(key).url === url);
    await Promise.all(matching.map(([, { connection }]) => connection.reset()));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const key of this.#connections.keys()) this.#evict(key);
    await Promise.all(this.#closing);
  }

  #evict(key: string): void {
    const closing = this.#connections.get(key)?.connection.reset();
    this.#connections.delete(key);
    if (!closing) return;
    this.#closing.add(closing);
    void closing.finally(() => this.#closing.delete(closing));
  }
}

// The daemon's way to the store. One thread does the work, so that no walk of a workspace delays a kill.
import { deferred } from '../../../shared/domain/async.ts';
import type { Checkout } from '../../../shared/domain/workspace.ts';
import { newCache } from '../../../shared/node/cache.ts';
import { indexNameOf } from './indexes.ts';
import { repositoryPath } from './objects.ts';
import type { Operations, Perform } from './operations.ts';
import { newCancelled } from './scan.ts';
import { keep, release } from './sweep.ts';
import { type Thread, threadOn } from './thread.ts';

const KEPT_REMEMBERED = 10_000;
/** The thread, with the indexes that it holds, is most of an idle daemon's growth. */
const IDLE_MS = 10 * 60_000;

export class Store {
  readonly home: string;
  readonly #thread: Thread<Operations>;
  /** So that a step which changes nothing adds nothing. */
  readonly #kept = newCache<true>(KEPT_REMEMBERED);
  #users = 0;
  #idle: (() => void)[] = [];
  #sweeping: Promise<void> | undefined;

  constructor(home: string) {
    this.home = home;
    this.#thread = threadOn(home, IDLE_MS, () => this.#users > 0 || this.#sweeping !== undefined);
  }

  /** Only within `use`. */
  readonly perform: Perform = (name, ...args) => this.#thread.perform(name, ...args);

  /** Starts the thread, for a caller that has other things to wait for first. */
  warmUp(): void {
    this.#thread.warmUp();
  }

  /** Nothing is swept while `action` runs. What it stores and needs afterwards, it must `keep`. It may be nested. */
  async use<T>(action: () => Promise<T>): Promise<T> {
    while (this.#sweeping) await this.#sweeping;
    this.#users++;
    try {
      return await action();
    } finally {
      if (--this.#users === 0) for (const wake of this.#idle.splice(0)) wake();
    }
  }

  /** Fills a new folder. Once this has settled, nothing more is written there. Only within `use`. */
  async writeTree(root: string, tree: string, signal?: AbortSignal, gitIndex?: Uint8Array) {
    signal?.throwIfAborted();
    const cancelled = newCancelled();
    const stop = () => cancelled.fill(1);
    signal?.addEventListener('abort', stop, { once: true });
    return this.perform('writeTree', root, tree, cancelled, gitIndex).finally(() => {
      signal?.removeEventListener('abort', stop);
      signal?.throwIfAborted();
    });
  }

  /** Until that node is removed. Keeping a `folder` keeps its latest checkpoint. */
  keep(node: string, kind: 'tree' | 'delta' | 'folder', id: string): void {
    const key = `${node} ${kind} ${id}`;
    if (this.#kept.get(key)) return;
    keep(this.home, node, kind === 'folder' ? `index ${indexNameOf(id)}` : `${kind} ${id}`);
    this.#kept.set(key, true);
  }

  /** Deletes what only these nodes kept. */
  async release(nodes: string[]): Promise<void> {
    this.#kept.clear();
    if (!nodes.map((node) => release(this.home, node)).includes(true)) return;
    while (this.#users > 0 || this.#sweeping) await (this.#sweeping ?? this.#whenIdle());
    const sweeping = this.perform('sweep');
    this.#sweeping = sweeping.catch(() => {}).then(() => void (this.#sweeping = undefined));
    await sweeping;
  }

  /** For git, with the attributes of the files in `root`. */
  asCheckout(root = repositoryPath(this.home)): Checkout {
    return { root, gitDir: repositoryPath(this.home), commonDir: repositoryPath(this.home) };
  }

  async close(): Promise<void> {
    if (this.#thread.isRunning()) await this.perform('saveIndexes');
  }

  #whenIdle(): Promise<void> {
    const { promise, resolve } = deferred<void>();
    this.#idle.push(resolve);
    return promise;
  }
}

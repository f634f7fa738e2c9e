// The daemon's way to the store. One thread does the work, so that no walk of a workspace delays a kill.
import type { Piscina } from 'piscina';
import { deferred } from '../../../shared/domain/async.ts';
import type { Checkout } from '../../../shared/domain/workspace.ts';
import { entryPath, loaderFlags } from '../../../shared/node/package.ts';
import { indexNameOf } from './indexes.ts';
import { repositoryPath } from './objects.ts';
import type { Operations } from './operations.ts';
import { keep, release } from './sweep.ts';

/** The operations, wherever they run. */
export type Perform = <Name extends keyof Operations>(
  name: Name,
  ...args: Parameters<Operations[Name]>
) => Promise<Awaited<ReturnType<Operations[Name]>>>;

export class Store {
  readonly home: string;
  #pool: Promise<Piscina> | undefined;
  #users = 0;
  #idle: (() => void)[] = [];
  #sweeping: Promise<void> | undefined;

  constructor(home: string) {
    this.home = home;
  }

  /** Only within `use`. */
  readonly perform: Perform = async (name, ...args) => {
    const pool = await (this.#pool ??= createPool(this.home));
    const { result, failure } = await pool.run({ name, args }, { filename: entryPath('store') });
    if (failure) throw Object.assign(new Error(failure.message), { code: failure.code });
    return result;
  };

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

  /** Until that node is removed. Keeping a `folder` keeps its latest checkpoint. */
  keep(node: string, kind: 'tree' | 'delta' | 'folder', id: string): void {
    if (kind === 'folder') keep(this.home, node, 'index', indexNameOf(id));
    else keep(this.home, node, kind, id);
  }

  /** Deletes what only these nodes kept. */
  async release(nodes: string[]): Promise<void> {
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

  /** Lets a merge or an undo finish first. */
  async close(): Promise<void> {
    while (this.#users > 0) await this.#whenIdle();
    if (this.#pool) await this.perform('saveIndexes');
  }

  #whenIdle(): Promise<void> {
    const { promise, resolve } = deferred<void>();
    this.#idle.push(resolve);
    return promise;
  }
}

async function createPool(home: string): Promise<Piscina> {
  const { Piscina } = await import('piscina');
  const pool = new Piscina({
    execArgv: loaderFlags(),
    env: { AGENTD_HOME: home },
    minThreads: 1,
    maxThreads: 1,
    concurrentTasksPerWorker: Number.MAX_SAFE_INTEGER,
    // Otherwise an idle thread blocks, and its timers with it.
    atomics: 'disabled',
    recordTiming: false,
    resourceLimits: { maxYoungGenerationSizeMb: 4 },
  });
  return pool.on('error', () => {});
}

// A worktree's dependencies. Each path of its plan is first untouched, then perhaps under an overlay, and in the end its own.
import { existsSync, lstatSync, mkdirSync, opendirSync, readlinkSync, renameSync, rmdirSync } from 'node:fs';
import { symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { deferred, serializer, unlessAborted } from '../../../shared/domain/async.ts';
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { nodeArguments } from '../../../shared/node/package.ts';
import { withEntry } from '../../../shared/tools/files/real-path.ts';
import { runProgram } from '../program.ts';
import { findBubblewrap } from '../sandbox/bubblewrap.ts';
import type { Namespaces } from '../sandbox/namespaces.ts';
import { deleteFolders } from '../trash.ts';
import { type Layer, mountLayers } from './overlay.ts';
import { type Made, performAll, type Task } from './tasks.ts';
import { type Plan, placesOf, planOf } from '../dependency-plan.ts';

const COPY_TIMEOUT_MS = 60 * 60_000;
const SLICE_MS = 2;
/** Each mount slows every command. The rest is copied. */
const MAX_LAYERS = 32;

/** Who needs the dependencies. */
export interface Asker {
  owner: { markVariable: string; closing: AbortSignal };
  /** Where bubblewrap is looked for. */
  searchPath: string;
  signal: AbortSignal;
  /** Hears of what a person should know. */
  warn(text: string): void;
}

const inUse = new Map<string, Dependencies>();

export class Dependencies {
  readonly root: string;
  readonly plan: Plan;
  readonly #inOrder = serializer();
  /** By index, the paths that are not yet the worktree's own. */
  readonly #pending = new Map<number, string>();
  /** The ends of the sandboxed commands that somebody waits for. */
  readonly #commands = new Set<Promise<void>>();
  #mounts: Namespaces | undefined;
  #users = 0;

  /** All who work in a worktree share one, since an overlay must be mounted only once. Each must `release` it. */
  static of(root: string): Dependencies {
    const dependencies = inUse.get(root) ?? new Dependencies(root);
    inUse.set(root, dependencies);
    dependencies.#users++;
    return dependencies;
  }

  private constructor(root: string) {
    this.root = root;
    this.plan = planOf(root);
    for (const [index, path] of this.plan.paths.entries())
      if (!existsSync(placesOf(root, index).done)) this.#pending.set(index, path);
  }

  /** The paths that only sandboxed commands can see, or nobody yet. */
  get pending(): string[] {
    return [...this.#pending.values()];
  }

  /** The program and arguments that lead to where the overlays are mounted, if any are. */
  get argv(): string[] | undefined {
    return this.#mounts?.argv;
  }

  /** Puts them in place for a sandboxed command. No overlay is taken away until the function that it gives is called. */
  mount(asker: Asker): Promise<() => void> {
    return this.#change(asker, async () => {
      const fresh = await this.#layersFor(asker, this.#pendingWhere(false));
      if (!this.#mounts) await this.#prepare(asker, fresh, 'layer');
      const mountable = new Set(fresh.filter(({ index }) => this.#isLayered(index)).slice(0, MAX_LAYERS));
      await this.#prepare(
        asker,
        fresh.filter((layer) => !mountable.has(layer)),
        'copy',
      );
      if (!this.#mounts && !(await this.#mountLayers(asker))) await this.#copy(asker, this.pending);
      const { promise, resolve } = deferred<void>();
      const ended = unlessAborted(promise, asker.signal).catch(() => {});
      this.#commands.add(ended);
      void ended.then(() => this.#commands.delete(ended));
      return resolve;
    });
  }

  /** Makes real files of these paths, with all that commands have changed in them. */
  async copy(asker: Asker, paths = this.pending): Promise<void> {
    if (paths.length > 0) await this.#change(asker, () => this.#copy(asker, paths));
  }

  /** Once its user's processes are gone. */
  async release(): Promise<void> {
    if (--this.#users > 0) return;
    await this.#inOrder(async () => {
      if (this.#users > 0) return;
      await this.#mounts?.close();
      this.#mounts = undefined;
      // An empty node_modules would pass for an install.
      for (const path of this.pending) this.#at(path, rmdirSync);
      if (this.#users === 0) inUse.delete(this.root);
    });
  }

  #change<Result>({ signal }: Asker, action: () => Promise<Result>): Promise<Result> {
    const changing = this.#inOrder(() => (signal.throwIfAborted(), action())).catch((error: unknown) => {
      if (error instanceof AgentdError) throw error;
      const reason = messageOf(error).includes('ENOSPC') ? 'the disk is full' : oneLine(messageOf(error), 300);
      throw new AgentdError('unavailable', `The dependencies could not be copied into ${this.root}: ${reason}.`);
    });
    return unlessAborted(changing, signal);
  }

  async #copy(asker: Asker, paths: string[]): Promise<void> {
    const layers = await this.#layersFor(asker, paths);
    const layered = layers.filter(({ index }) => this.#isLayered(index));
    if (layered.length > 0 && (this.#mounts || (await this.#mountLayers(asker)))) {
      // What one wrote meanwhile would be missing from the copy.
      await unlessAborted(Promise.all(this.#commands), asker.signal);
      await this.#prepare(asker, layered, 'flatten');
    }
    await this.#prepare(asker, layers, 'copy');
  }

  /** False if that cannot be done here. */
  async #mountLayers(asker: Asker): Promise<boolean> {
    const layers = await this.#layersFor(asker, this.#pendingWhere(true));
    if (layers.length === 0) return true;
    try {
      const bubblewrap = await findBubblewrap(asker.searchPath, []);
      if (bubblewrap?.failure !== null) throw new Error(bubblewrap?.failure ?? 'bubblewrap is not on the PATH');
      for (const { path } of layers) this.#at(path, mkdirSync);
      this.#mounts = await mountLayers(asker.owner, bubblewrap, this.root, layers);
      await Promise.all(layers.map(({ index }) => writeFile(placesOf(this.root, index).used, '')));
      return true;
    } catch (error) {
      const used = layers.filter(({ index }) => existsSync(placesOf(this.root, index).used));
      for (const { path } of used)
        asker.warn(
          `${join(this.root, path)} is copied afresh, without what commands had changed in it: its overlay cannot be mounted (${messageOf(error)}).`,
        );
      return false;
    }
  }

  /** Of these paths, the ones that still need something, each with the checkout that has it. */
  async #layersFor(asker: Asker, paths: string[]): Promise<Layer[]> {
    const layers: Layer[] = [];
    for (const [index, path] of [...this.#pending].filter(([, each]) => paths.includes(each))) {
      const source = this.#isFree(path) ? await this.#sourceOf(asker, index, path) : undefined;
      if (source) layers.push({ index, path, source });
      else await this.#finish(asker, index);
    }
    return layers;
  }

  /** The nearest worktree that has used the path, or else the user's checkout. */
  async #sourceOf(asker: Asker, index: number, path: string): Promise<string | undefined> {
    const earlier = this.#isLayered(index) && readlinkSync(placesOf(this.root, index).layered);
    if (earlier && existsSync(join(earlier, path))) return earlier;
    for (const source of this.plan.sources.filter((root) => existsSync(root))) {
      const theirs = Dependencies.of(source);
      try {
        const place = theirs.plan.paths.indexOf(path);
        // An overlay that is in use cannot lie under another.
        if (theirs.#pending.has(place) && theirs.#isLayered(place)) await theirs.copy(asker, [path]);
        if (!theirs.#pending.has(place) || !theirs.#isFree(path))
          return existsSync(join(source, path)) ? source : undefined;
      } finally {
        await theirs.release();
      }
    }
    return undefined;
  }

  async #prepare(asker: Asker, all: Layer[], action: Task['action']): Promise<void> {
    const { root } = this;
    const layers = all.filter(({ index }) => this.#pending.has(index));
    if (layers.length === 0) return;
    await this.#discard(asker, layers, action === 'flatten' ? ['draft'] : ['layered', 'used', 'upper', 'draft']);
    const tasks = layers.map((layer): Task => ({ ...layer, root, action }));
    const within = action === 'flatten' ? (this.argv ?? []) : [];
    // Laying takes less time than starting a process would.
    const making =
      action === 'layer' ? performAll(tasks, breatherFor(asker.signal)) : performApart(asker, tasks, within);
    const made = await making.catch(async (error: unknown) => {
      // After a kill, nobody should wait for that. It goes with the worktree, or at the next try.
      if (!asker.signal.aborted) await this.#discard(asker, layers, ['draft']);
      throw error;
    });
    for (const [place, { index, path, source }] of layers.entries()) {
      const { draft, layered } = placesOf(root, index);
      if (made[place] === 'upper') await symlink(source, layered);
      else if (made[place] !== 'no overlay') {
        // This also unmounts the overlay, so a server that goes on running finds the copy.
        if (made[place] === 'draft' && this.#isFree(path)) withEntry(join(root, path), (at) => renameSync(draft, at));
        await this.#finish(asker, index);
      }
    }
  }

  async #finish(asker: Asker, index: number): Promise<void> {
    await writeFile(placesOf(this.root, index).done, '');
    this.#pending.delete(index);
    await this.#discard(asker, [{ index }], ['layered', 'used', 'upper', 'work', 'draft']);
  }

  async #discard(
    { owner }: Asker,
    layers: Pick<Layer, 'index'>[],
    parts: (keyof ReturnType<typeof placesOf>)[],
  ): Promise<void> {
    const paths = layers.flatMap(({ index }) => parts.map((part) => placesOf(this.root, index)[part]));
    await deleteFolders(owner, paths);
  }

  #pendingWhere(isLayered: boolean): string[] {
    return [...this.#pending].flatMap(([index, path]) => (this.#isLayered(index) === isLayered ? path : []));
  }

  #isLayered(index: number): boolean {
    return lstatSync(placesOf(this.root, index).layered, { throwIfNoEntry: false }) !== undefined;
  }

  /** Whether its folder is there, and has nothing of that name but an empty folder. A person may have installed there. */
  #isFree(path: string): boolean {
    const isFree = (at: string) => {
      const stats = lstatSync(at, { throwIfNoEntry: false });
      if (!stats?.isDirectory()) return !stats;
      const folder = opendirSync(at);
      const first = folder.readSync();
      folder.closeSync();
      return first === null;
    };
    return this.#at(path, isFree) ?? false;
  }

  /** Acts on a path of the worktree without following a link to it. Undefined if that fails. */
  #at<Result>(path: string, action: (at: string) => Result): Result | undefined {
    try {
      return withEntry(join(this.root, path), action);
    } catch {
      return undefined;
    }
  }
}

/** Gives what a walk on the daemon's event loop awaits at each step. */
function breatherFor(signal: AbortSignal): () => Promise<void> {
  let sliceEnd = 0;
  return async () => {
    if (performance.now() < sliceEnd) return;
    await setImmediate();
    signal.throwIfAborted();
    sliceEnd = performance.now() + SLICE_MS;
  };
}

async function performApart({ owner, signal }: Asker, tasks: Task[], within: string[]): Promise<Made[]> {
  const [program = '', ...args] = [...within, process.execPath, ...nodeArguments('dependencies')];
  const ran = await runProgram(owner, {
    argv: [program, ...args],
    input: JSON.stringify(tasks),
    cwd: '/',
    env: {},
    owner: 'dependencies',
    timeoutMs: COPY_TIMEOUT_MS,
    signal,
  });
  if (ran.code !== 0) throw new Error(ran.code === null ? `the copy ${ran.fault}` : ran.stderr);
  return JSON.parse(ran.stdout);
}

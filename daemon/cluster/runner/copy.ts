// A runner's copy of one agent's workspace.
import { mkdir, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Checkout } from '../../../shared/domain/workspace.ts';
import { checkpointsPath } from '../../../shared/node/home.ts';
import type { Peer } from '../../../shared/protocol/peer.ts';
import { type Extras, snapshotOf, type Unignored } from '../../machine/checkpoints/take-snapshot.ts';
import { markSkipped, readHead, refreshIndex, resetIndex } from '../../machine/git/checkout.ts';
import type { Git } from '../../machine/git/run.ts';
import { addWorktree, removeFolders } from '../../machine/git/worktree.ts';
import { deleteFolders } from '../../machine/trash.ts';
import type { Change, RunnerToDaemon, State, Workspace } from '../link.ts';
import type { Source } from '../objects.ts';
import { takeChange } from '../take-change.ts';
import { fetchWorkspace, releaseFiles } from './cache.ts';
import type { Machine } from './machine.ts';

const copyPath = ({ workFolder }: Machine, id: string): string => join(workFolder, 'copies', id);

/** For an attempt's saved output and its sandbox's /tmp. */
export const scratchPath = ({ folder }: Machine, id: string): string => join(folder, 'scratch', id);

export class Copy implements Source {
  offered: Change | undefined;
  /** What git ignored at the last snapshot. */
  ignored: [path: string, id: string][] = [];
  unsaved: string[] = [];
  readonly root: string;
  readonly #machine: Machine;
  readonly #git: Git;
  readonly #id: string;
  #checkout: (Checkout & Extras) | undefined;
  #repository: string | undefined;
  #firstTree = '';

  constructor(machine: Machine, git: Git, id: string) {
    this.root = copyPath(machine, id);
    this.#machine = machine;
    this.#git = git;
    this.#id = id;
  }

  get checkout(): Checkout {
    if (!this.#checkout) throw new Error('the runner has not been given a workspace');
    return this.#checkout;
  }

  make(daemon: Peer<RunnerToDaemon>, workspace: Workspace): Promise<void> {
    const [{ store }, git, { root }] = [this.#machine, this.#git, this];
    this.#repository = workspace.repository;
    this.#firstTree = workspace.tree;
    return store.use(async () => {
      const cache = await fetchWorkspace(this.#machine, git, daemon, workspace);
      store.keep(this.#id, 'tree', workspace.tree);
      store.keep(this.#id, 'folder', root);
      const made = await addWorktree(git, cache, root, workspace.head);
      await store.writeTree(root, workspace.tree, git.signal);
      await resetIndex(git, made, workspace.head);
      await markSkipped(git, made, workspace.skipped);
      await refreshIndex(git, made);
      // With no index, git lists every file there that the submodule does not ignore.
      const index = join(made.gitDir, 'no-index');
      const submodules = workspace.submodules.map((path) => ({ ...made, root: join(root, path), index }));
      this.#checkout = { ...made, submodules };
    });
  }

  /** Offers what has changed since the tree `since`. */
  snapshot(unignored: Unignored): Promise<State & { inner: string[] }> {
    const { store } = this.#machine;
    return store.use(async () => {
      const [head, { whole: tree, inner, ignored, unsaved, unreadable }] = await Promise.all([
        readHead(this.#git, this.checkout),
        snapshotOf(this.#machine, this.#git, this.checkout, unignored),
      ]);
      store.keep(this.#id, 'tree', tree);
      this.offered = { base: unignored.since ?? null, tree };
      this.ignored = ignored;
      this.unsaved = [...unsaved, ...unreadable];
      return { head, tree, inner };
    });
  }

  markSetUp(): Promise<void> {
    const [{ store }, tree] = [this.#machine, this.#firstTree];
    return store.use(async () => {
      const now = await snapshotOf(this.#machine, this.#git, this.checkout, { since: tree });
      const after = { tree: now.whole, checkpoint: now.checkpoint };
      const { supplied } = await store.perform('absorb', { start: tree }, { tree, checkpoint: tree }, after);
      store.keep(this.#id, 'tree', supplied);
      this.#checkout = { ...this.checkout, supplied };
    });
  }

  merge(daemon: Peer<RunnerToDaemon>, change: Change): Promise<void> {
    const { store } = this.#machine;
    return store.use(async () => {
      await takeChange(this.#git, store, daemon, this.root, change);
      store.keep(this.#id, 'tree', change.tree);
    });
  }

  /** For files that the daemon could not fetch. It becomes a plain folder, which agentd never deletes. */
  async keep(): Promise<string> {
    const kept = join(this.#machine.workFolder, 'kept', this.#id);
    await mkdir(dirname(kept), { recursive: true });
    await rename(this.root, kept);
    await rm(join(kept, '.git')).catch(() => {});
    return kept;
  }

  async remove(): Promise<void> {
    if (!this.#repository) return;
    await removeFolders(this.#machine, this.root);
    await this.#machine.store.perform('forgetFolder', this.root);
    await releaseFiles(this.#machine, this.#id, this.#repository);
  }
}

/** Deletes what an earlier runner left behind. The daemon has all the work that was reported. */
export async function clearCopies(machine: Machine): Promise<void> {
  await deleteFolders(machine, [copyPath(machine, ''), scratchPath(machine, ''), checkpointsPath(machine.folder)]);
}

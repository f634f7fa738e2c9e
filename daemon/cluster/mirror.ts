import { readFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join, relative } from 'node:path';
import type { Worktree } from '../../shared/domain/workspace.ts';
import { isInside } from '../../shared/node/paths.ts';
import { sha256 } from '../../shared/node/secrets.ts';
import type { Peer } from '../../shared/protocol/peer.ts';
import { lenderOf } from '../machine/git/private-folder.ts';
import { type Git, run, uninterruptible } from '../machine/git/run.ts';
import { type Snapshot, snapshot, type Unignored } from '../machine/git/snapshot.ts';
import { withLocks } from '../machine/path-locks.ts';
import type { Turn } from '../runtime/turn.ts';
import type { RunnerLink, Workspace } from './link.ts';
import { applyChange, fetchObjects, objectsOf } from './objects.ts';

const OBJECT_ID = /^[0-9a-f]{40,64}$/;

/** Keeps an agent's worktree and its runner's copy in sync. The caller must make one transfer at a time. */
export class Mirror {
  readonly worktree: Worktree;
  readonly #turn: Turn;
  readonly #git: Git;
  /** The last state that both sides had. Changes on either side are measured from it. */
  #synced: Snapshot;

  constructor(turn: Turn, git: Git) {
    const { worktree } = turn.agent.record;
    if (!worktree) throw new Error('a remote agent has no worktree');
    this.worktree = worktree;
    this.#turn = turn;
    this.#git = git;
    this.#synced = { head: worktree.head, tree: `${worktree.head}^{tree}` };
  }

  /** What a runner is to start from. */
  async describe(): Promise<Omit<Workspace, 'session' | 'writable'>> {
    const { commonDir, root } = lenderOf(this.worktree);
    this.#synced = await this.#snapshot();
    return {
      ...this.#synced,
      repository: sha256(`${hostname()}:${commonDir}`).slice(0, 16),
      shallow: await readFile(join(commonDir, 'shallow'), 'utf8').catch(() => ''),
      mirror: root,
    };
  }

  /**
   * Fetches the runner's changes and commits, and gives the inner repositories that stay behind. `written` counts
   * even if git ignores it.
   */
  async pull(runner: Peer<RunnerLink>, written: string[] = []): Promise<string[]> {
    const { inner, ...theirs } = await runner.request('snapshot', this.#unignored(written));
    await this.#apply(runner, theirs);
    return inner;
  }

  async #apply(runner: Peer<RunnerLink>, { head, tree }: Snapshot): Promise<void> {
    const [git, { worktree }, synced] = [this.#git, this, this.#synced];
    if (head === synced.head && tree === synced.tree) return;
    if (!OBJECT_ID.test(head) || !OBJECT_ID.test(tree)) throw new Error('the runner named no git object');
    await fetchObjects(git, worktree, runner, { want: [head, tree], have: objectsOf(synced), as: 'loose' });
    if (tree !== synced.tree) await applyChange(git, worktree, { base: synced.tree, tree });
    this.#synced = { head, tree };
    if (head === synced.head) return;
    await run(uninterruptible(git), worktree, ['update-ref', '--no-deref', 'HEAD', head]);
    await run(uninterruptible(git), worktree, ['read-tree', '--reset', head]);
  }

  /** Sends what was changed here: by a merge, a hook or a child on this machine. */
  async push(runner: Peer<RunnerLink>): Promise<void> {
    const { tree } = await this.#snapshot();
    if (tree === this.#synced.tree) return;
    await runner.request('merge', { base: this.#synced.tree, tree });
    this.#synced = { ...this.#synced, tree };
  }

  #snapshot(): Promise<Snapshot> {
    return withLocks([this.worktree.gitDir], () => snapshot(this.#git, this.worktree, this.#unignored()));
  }

  #unignored(written: string[] = []): Unignored {
    const { root } = this.worktree;
    const paths = [...written, ...(this.#turn.agent.record.changedFiles ?? [])].filter((path) => isInside(root, path));
    return { since: this.#synced.tree, also: paths.map((path) => relative(root, path)) };
  }
}

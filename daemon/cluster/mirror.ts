import { readFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join, relative } from 'node:path';
import type { Worktree } from '../../shared/domain/workspace.ts';
import { isInside } from '../../shared/node/paths.ts';
import { sha256 } from '../../shared/node/secrets.ts';
import type { Peer } from '../../shared/protocol/peer.ts';
import { snapshotOf, type Unignored } from '../machine/checkpoints/take-snapshot.ts';
import { headOf, resetIndex, skippedIn } from '../machine/git/checkout.ts';
import { lenderOf } from '../machine/git/private-folder.ts';
import { type Git, run, uninterruptible } from '../machine/git/run.ts';
import type { Turn } from '../runtime/turn.ts';
import type { Change, RunnerLink, State, Workspace } from './link.ts';
import { fetchCommits, type Source } from './objects.ts';
import { takeChange } from './take-change.ts';

const COMMIT_ID = /^[0-9a-f]{40,64}$/;

/** Keeps an agent's worktree and its runner's copy in sync. The caller must make one transfer at a time. */
export class Mirror implements Source {
  readonly checkout: Worktree;
  offered: Change | undefined;
  readonly #turn: Turn;
  readonly #git: Git;
  /** The last state that both sides had. Changes on either side are measured from it. */
  #synced: State;

  constructor(turn: Turn, git: Git) {
    const { worktree } = turn.agent.record;
    if (!worktree) throw new Error('a remote agent has no worktree');
    this.checkout = worktree;
    this.#turn = turn;
    this.#git = git;
    this.#synced = { head: worktree.head, tree: worktree.start ?? '' };
  }

  /** What a runner is to start from. */
  async describe(): Promise<Omit<Workspace, 'session' | 'writable'>> {
    const [git, { checkout }] = [this.#git, this];
    const { commonDir, root } = lenderOf(checkout);
    const [head, tree, skipped] = await Promise.all([
      headOf(git, checkout),
      this.#snapshot(),
      skippedIn(git, checkout),
    ]);
    this.#synced = { head, tree };
    this.offered = { base: null, tree };
    return {
      ...this.#synced,
      skipped,
      submodules: checkout.submodules?.map((submodule) => relative(root, submodule.root)) ?? [],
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
    const { head, tree, inner } = await runner.request('snapshot', this.#unignored(written));
    if (tree !== this.#synced.tree) await this.#takeFiles(runner, tree);
    // On a new branch with no commit yet, it has no head.
    if (head && head !== this.#synced.head) await this.#takeCommits(runner, head);
    return inner;
  }

  /** Sends what was changed here: by a merge, a hook or a child on this machine. */
  async push(runner: Peer<RunnerLink>): Promise<void> {
    const tree = await this.#snapshot();
    if (tree === this.#synced.tree) return;
    this.offered = { base: this.#synced.tree, tree };
    await runner.request('merge', this.offered);
    this.#synced.tree = tree;
  }

  #takeFiles(runner: Peer<RunnerLink>, tree: string): Promise<void> {
    const { services, agent } = this.#turn;
    return services.store.use(async () => {
      await takeChange(this.#git, services.store, runner, this.checkout.root, { base: this.#synced.tree, tree });
      services.store.keep(agent.id, 'tree', tree);
      this.#synced.tree = tree;
    });
  }

  async #takeCommits(runner: Peer<RunnerLink>, head: string): Promise<void> {
    if (!COMMIT_ID.test(head)) throw new Error('the runner named no commit');
    await fetchCommits(this.#git, this.checkout, runner, { want: head, have: this.#synced.head, as: 'loose' });
    await run(uninterruptible(this.#git), this.checkout, ['update-ref', '--no-deref', 'HEAD', head]);
    await resetIndex(uninterruptible(this.#git), this.checkout, head);
    this.#synced.head = head;
  }

  #snapshot(): Promise<string> {
    const { services, agent } = this.#turn;
    return services.store.use(async () => {
      const { whole } = await snapshotOf(services, this.#git, this.checkout, this.#unignored());
      services.store.keep(agent.id, 'tree', whole);
      return whole;
    });
  }

  #unignored(written: string[] = []): Unignored {
    const { root } = this.checkout;
    const paths = [...written, ...(this.#turn.agent.record.changedFiles ?? [])].filter((path) => isInside(root, path));
    return { since: this.#synced.tree, also: paths.map((path) => relative(root, path)) };
  }
}

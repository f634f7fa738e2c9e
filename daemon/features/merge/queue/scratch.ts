// A queue's own worktree. It holds the branch with some of the waiting changes on top, each as a commit.
import { mkdir } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { AgentdError } from '../../../../shared/domain/errors.ts';
import type { Checkout } from '../../../../shared/domain/workspace.ts';
import { CLOCK_LAG_MS } from '../../../../shared/node/file-version.ts';
import { commitsPath } from '../../../../shared/node/home.ts';
import { combine } from '../../../machine/checkpoints/combine.ts';
import { type Edit, fileEdits, hasContent, isCovered, reversed, toText } from '../../../machine/checkpoints/edits.ts';
import { DEPENDENCY_FOLDERS, UNLIMITED } from '../../../machine/checkpoints/limits.ts';
import type { Checkpoint } from '../../../machine/checkpoints/operations.ts';
import { scanOptions } from '../../../machine/checkpoints/scan-options.ts';
import { squash } from '../../../machine/checkpoints/squash.ts';
import { filesOfCommit, skippedIn } from '../../../machine/git/checkout.ts';
import { Committer } from '../../../machine/git/commits.ts';
import { headMove, makeMoves } from '../../../machine/git/move-refs.ts';
import type { Git } from '../../../machine/git/run.ts';
import type { Turn } from '../../../runtime/turn.ts';
import { gitOfTurn } from '../../../runtime/workspace.ts';
import { listPaths } from '../../checkpoints/plan.ts';
import { workIn } from '../../worktrees/work.ts';
import type { WorktreeOwner } from '../../worktrees/worktrees.ts';
import { type Entrant, type Refusal, refusalFor, rejected } from './entrant.ts';

/** An entrant on top of those before it. */
export interface Link extends Entrant {
  edits: Edit[];
  parent: string;
  /** The same as `parent` if it adds nothing. */
  commit: string;
}

export class Scratch {
  readonly committer: Committer;
  /** The commit below the first link. */
  base = '';
  links: Link[] = [];
  /** The paths at which the user's checkout differed from its commit. */
  uncommitted = new Set<string>();
  readonly #turn: Turn;
  readonly #git: Git;
  readonly #root: string;
  /** How many of the links the files have now. */
  #applied = 0;
  /** What the user's sparse checkout leaves out. */
  #absent = new Set<string>();
  #hasCaches = false;

  private constructor(turn: Turn, into: Checkout) {
    this.#turn = turn;
    this.#git = gitOfTurn(turn);
    this.#root = this.#owner.worktree.root;
    this.committer = new Committer(this.#git, into, this.#root, commitsPath(turn.agent.record.dir));
  }

  /** The turn's worktree is a copy of `into`. This takes from it what is not committed. */
  static async open(turn: Turn, into: Checkout): Promise<Scratch> {
    const scratch = new Scratch(turn, into);
    const base = scratch.#owner.worktree.head;
    const skipped = await skippedIn(scratch.#git, into);
    const found = await scratch.#perform('stamp', scratch.#root, skipped);
    scratch.#absent = new Set(skipped.filter((_, place) => !found[place]));
    await scratch.committer.create(base);
    scratch.uncommitted = new Set(await scratch.reset(base));
    return scratch;
  }

  /** Starts again from a commit. Gives the paths that it had to change. */
  async reset(base: string): Promise<string[]> {
    [this.base, this.links, this.#applied] = [base, [], 0];
    await this.committer.fetch(base);
    await this.committer.startFrom(base);
    // First, while the user's own ignore files are in place.
    const added = await this.committer.clean(DEPENDENCY_FOLDERS);
    const changed = await this.committer.checkOut(this.#absent);
    await mkdir(this.#turn.agent.record.cwd, { recursive: true });
    return [...added, ...changed];
  }

  /** After a set-up command, which may have changed tracked files. What it added stays. */
  async restoreTracked(): Promise<void> {
    await this.committer.checkOut(this.#absent);
  }

  /** The first `count` links become the base, and the rest are dropped. */
  async keep(count: number): Promise<void> {
    await this.#moveTo(count);
    [this.base, this.links, this.#applied] = [this.commitAt(count), [], 0];
    await this.committer.startFrom(this.base);
  }

  commitAt(count: number): string {
    return this.links[count - 1]?.commit ?? this.base;
  }

  /** Adds a link, or says why not. Only between `keep` and the first `visit`. */
  async push(entrant: Entrant, message: string): Promise<Refusal | undefined> {
    const edits = await this.#fit(entrant).catch(refusalFor);
    if (!Array.isArray(edits)) return edits;
    await this.#write(edits);
    const parent = this.commitAt(this.links.length);
    const commit = await this.committer.commit(parent, filesIn(edits), message).catch(refusalFor);
    if (typeof commit === 'string') {
      this.#applied = this.links.push({ ...entrant, edits, parent, commit });
      return undefined;
    }
    await this.#apply(edits.map(reversed));
    await this.committer.startFrom(parent);
    return commit;
  }

  /** What an entrant's work comes to on top of the last link. */
  #fit(entrant: Entrant): Promise<Edit[] | Refusal> {
    const { store } = this.#turn.services;
    const { work } = entrant;
    return store.use(async () => {
      const findAdded = async () =>
        (await store.perform('compare', work.start, await this.tree())).filter(({ before }) => !before);
      const { edits, layers } = await combine(store, this.#git, this.#root, [{ edits: work.edits, findAdded }]);
      const conflicts = layers.flatMap((layer) => layer.conflicts);
      if (conflicts.length > 0) return this.#conflictIn(entrant, conflicts);
      const [filtered] = await this.committer.unconvertible(filesIn(edits).written);
      if (filtered)
        return rejected(
          `${toText(filtered[0])} goes through the filter "${toText(filtered[1])}" of the repository's own settings, which agentd does not run. Merge it without --commit, and commit it yourself.`,
        );

      store.keep(this.#turn.agent.id, 'delta', await store.perform('putDelta', { edits, moves: [] }));
      return edits;
    });
  }

  /** Runs `action` with the first `count` links checked out, and then takes back what it did to the files. */
  async visit<T>(count: number, action: () => Promise<T>): Promise<T> {
    const { services, agent } = this.#turn;
    await this.#moveTo(count);
    // So that a check which asks git, for a version or for what a generator has changed, sees what would land.
    const move = await headMove(this.#git, this.committer.at, this.#owner.worktree, this.commitAt(count));
    await makeMoves(this.#git, this.#root, [move], []);
    const before = await services.store.use(async () => {
      const tree = await this.#checkpoint();
      services.store.keep(agent.id, 'tree', tree);
      return tree;
    });
    const second = Math.floor(Date.now() / 1000);
    const result = await action();
    const back = await services.store.use(async () => {
      const edits = await services.store.perform('compare', await this.#checkpoint(), before);
      // Python's cache knows a file by its size and the second in which it was written.
      this.#hasCaches ||= !edits.every(isCovered);
      if (this.#hasCaches) await sleep(Math.max(0, (second + 1) * 1000 + CLOCK_LAG_MS - Date.now()));
      return edits.filter(isCovered);
    });
    await this.#apply(back);
    return result;
  }

  /** The stored tree of the files as they are now. */
  tree(): Promise<string> {
    const { services, agent } = this.#turn;
    return services.store.use(async () => {
      const { tree } = await workIn(services, this.#git, this.#owner);
      services.store.keep(agent.id, 'tree', tree);
      return tree;
    });
  }

  get #owner(): WorktreeOwner {
    return this.#turn.agent.record as WorktreeOwner;
  }

  get #perform() {
    const { store } = this.#turn.services;
    return ((...args) => store.use(() => store.perform(...args))) as typeof store.perform;
  }

  async #conflictIn({ owner: { worktree }, work }: Entrant, paths: string[]): Promise<Refusal> {
    const files = paths.map(toText);
    const suspects = new Set(paths.filter((path) => this.uncommitted.has(path)));
    const committed = suspects.size > 0 ? await filesOfCommit(this.#git, worktree, worktree.head) : undefined;
    const own = work.edits
      .filter(({ path, before }) => suspects.has(path) && before?.id !== committed?.get(path)?.split(' ')[1])
      .map(({ path }) => toText(path));
    // A repair would have the agent commit the user's changes as its own.
    if (own.length > 0)
      return {
        kind: 'conflict',
        files,
        reason: `It builds on uncommitted changes to ${listPaths(own)}. Commit those first, or merge it without --commit.`,
      };
    const reason = 'The branch has other changes in the same places.';
    return { kind: 'conflict', files, reason, forRepair: 'They conflict with changes that landed before them.' };
  }

  async #moveTo(count: number): Promise<void> {
    const between = this.links.slice(Math.min(count, this.#applied), Math.max(count, this.#applied));
    const { edits } = squash(between.map(({ edits }) => ({ edits, moves: [] })));
    await this.#apply(count < this.#applied ? edits.map(reversed).reverse() : edits);
    this.#applied = count;
  }

  /** Combined first, since a folder that is to go may hold a cache by now. */
  async #apply(edits: Edit[]): Promise<void> {
    if (edits.length === 0) return;
    const { store } = this.#turn.services;
    const combined = await store.use(() => combine(store, this.#git, this.#root, [{ edits }]));
    this.#checkUndisturbed(combined.layers.flatMap(({ conflicts }) => conflicts));
    await this.#write(combined.edits);
  }

  async #write(edits: Edit[]): Promise<void> {
    this.#checkUndisturbed(await this.#perform('writeEdits', this.#root, edits, 'queue'));
  }

  #checkUndisturbed(paths: string[]): void {
    if (paths.length === 0) return;
    const names = listPaths(paths.map(toText));
    throw new AgentdError('unavailable', `Something else has changed ${names} in the scratch worktree ${this.#root}.`);
  }

  async #checkpoint(): Promise<string> {
    const { services } = this.#turn;
    const options = scanOptions(services, this.#git.env, UNLIMITED);
    return ((await services.store.perform('checkpoint', this.#root, options)) as Checkpoint).tree;
  }
}

function filesIn(edits: Edit[]): { written: string[]; removed: string[] } {
  const pathsOf = (isThere: boolean) =>
    fileEdits(edits).flatMap(({ path, after }) => (hasContent(after) === isThere ? path : []));
  return { written: pathsOf(true), removed: pathsOf(false) };
}

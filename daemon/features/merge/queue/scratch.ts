// A queue's own worktree. It holds the branch with some of the waiting changes on top, each as a commit.
import { mkdir } from 'node:fs/promises';
import { posix } from 'node:path';
import { AgentdError } from '../../../../shared/domain/errors.ts';
import type { Checkout } from '../../../../shared/domain/workspace.ts';
import { commitsPath } from '../../../../shared/node/home.ts';
import { combine } from '../../../machine/checkpoints/combine.ts';
import { type Edit, fileEdits, hasContent, reversed, toText } from '../../../machine/checkpoints/edits.ts';
import { DEPENDENCY_FOLDERS } from '../../../machine/checkpoints/limits.ts';
import { squash } from '../../../machine/checkpoints/squash.ts';
import { gitModeOf } from '../../../machine/checkpoints/trees.ts';
import { planOf } from '../../../machine/dependency-plan.ts';
import { skippedIn } from '../../../machine/git/checkout.ts';
import { Committer, caseless, type Files, type Proposal } from '../../../machine/git/commits.ts';
import { headMove, makeMoves } from '../../../machine/git/move-refs.ts';
import type { Git } from '../../../machine/git/run.ts';
import type { Turn } from '../../../runtime/turn.ts';
import { gitOfTurn } from '../../../runtime/workspace.ts';
import { listPaths } from '../../checkpoints/plan.ts';
import { workIn } from '../../worktrees/work.ts';
import type { WorktreeOwner } from '../../worktrees/worktrees.ts';
import { type Admitted, type Entrant, type Refusal, refusalFor, rejected } from './entrant.ts';
import { rememberFiles } from './tidy.ts';
import { uncommittedBelow } from './uncommitted.ts';

/** An entrant on top of those before it. */
export interface Link extends Entrant {
  edits: Edit[];
  parent: string;
  /** The same as `parent` if it adds nothing. */
  commit: string;
}

/** A link that is in the files, and has no commit yet. */
type Draft = Omit<Link, 'parent' | 'commit'> & Proposal;

export interface Stacked {
  /** Those that do not fit on top of so many links. */
  refused: { id: string; refusal: Refusal; onTopOf: number }[];
  /** By id, those whose files git cannot take. With any, the stack is not whole. */
  uncommittable: Map<string, Refusal>;
}

export class Scratch {
  readonly committer: Committer;
  /** The commit below the first link. */
  base = '';
  links: Link[] = [];
  /** The paths at which the user's checkout differed from its commit. */
  uncommitted = new Set<string>();
  /** What the user's sparse checkout leaves out. */
  absent = new Set<string>();
  readonly #turn: Turn;
  readonly #git: Git;
  readonly #root: string;
  /** How many of the links the files have now. */
  #applied = 0;
  /** What has to be done before the files or the index are used again. Most queues end before that. */
  readonly #owed: (() => Promise<void>)[] = [];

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
    const { store } = turn.services;
    const found = await store.use(() => store.perform('stamp', scratch.#root, skipped));
    scratch.absent = new Set(skipped.filter((_, place) => !found[place]));
    await scratch.committer.create(base);
    scratch.uncommitted = new Set(await scratch.reset(base));
    return scratch;
  }

  /** Starts again from a commit. Gives the paths that it had to change. */
  async reset(base: string): Promise<string[]> {
    await this.#settle();
    [this.base, this.links, this.#applied] = [base, [], 0];
    await this.committer.fetch(base);
    await this.committer.startFrom(base);
    // First, while the user's own ignore files are in place.
    const added = await this.committer.clean([
      ...DEPENDENCY_FOLDERS,
      ...planOf(this.#root).paths.map((path) => `/${path}`),
    ]);
    const changed = await this.committer.checkOut(this.absent);
    await mkdir(this.#turn.agent.record.cwd, { recursive: true });
    return [...added, ...changed];
  }

  /** The first `count` links become the base, and the rest are dropped. */
  keep(count: number): void {
    const [edits, base] = [this.#editsTo(count), this.commitAt(count)];
    [this.base, this.links, this.#applied] = [base, [], 0];
    this.#owed.push(
      () => this.#apply(edits),
      () => this.committer.startFrom(base),
    );
  }

  commitAt(count: number): string {
    return this.links[count - 1]?.commit ?? this.base;
  }

  /** Puts each on top of those before it. Only between `keep` and the first `visit`. */
  async stack(entrants: Admitted[]): Promise<Stacked> {
    await this.#settle();
    const refused: Stacked['refused'] = [];
    // Git reads the files of many links at once, as long as none changes what it would make of an earlier one's.
    const drafts: Draft[] = [];
    const drafted = new Set<string>();
    const spoils = ({ path }: Edit) =>
      drafted.has(caseless(path)) || caseless(posix.basename(path)) === '.gitattributes';
    for (const entrant of entrants) {
      await this.#turn.mayProceed();
      const edits = await this.#fit(entrant).catch(refusalFor);
      if (!Array.isArray(edits)) {
        refused.push({ id: entrant.owner.id, refusal: edits, onTopOf: this.links.length + drafts.length });
        continue;
      }
      if (edits.some(spoils)) {
        const uncommittable = await this.#commit(drafts.splice(0));
        if (uncommittable.size > 0) return { refused, uncommittable };
        drafted.clear();
      }
      await this.#write(edits);
      drafts.push({ ...entrant, edits, files: filesIn(entrant, edits) });
      for (const { path } of edits) drafted.add(caseless(path));
    }
    return { refused, uncommittable: await this.#commit(drafts) };
  }

  /** Makes links of all, or else takes all back and gives those that are to blame. */
  async #commit(drafts: Draft[]): Promise<Stacked['uncommittable']> {
    const uncommittable = new Map<string, Refusal>();
    if (drafts.length === 0) return uncommittable;
    const stage = (some: Draft[]) => this.committer.stage(some.map(({ files }) => files)).catch(refusalFor);
    for (const draft of (await stage(drafts)) ? drafts : []) {
      const refusal = await stage([draft]);
      if (refusal) uncommittable.set(draft.owner.id, refusal);
    }
    if (uncommittable.size > 0) {
      await this.#apply(drafts.flatMap(({ edits }) => edits.map(reversed)));
      return uncommittable;
    }
    const commits = await this.committer.commit(this.commitAt(this.links.length), drafts);
    for (const [place, draft] of drafts.entries())
      this.links.push({ ...draft, parent: this.commitAt(this.links.length), commit: commits[place] as string });
    this.#applied = this.links.length;
    return uncommittable;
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
      const refusal = await this.#conflictIn(entrant, conflicts, edits);
      if (refusal) return refusal;
      const [filtered] = await this.committer.unconvertible(filesIn(entrant, edits).written);
      if (filtered)
        return rejected(
          `${toText(filtered[0])} goes through the filter "${toText(filtered[1])}" of the repository's own settings, which agentd does not run. Merge it without --commit, and commit it yourself.`,
        );

      store.keep(this.#turn.agent.id, 'delta', await store.perform('putDelta', { edits, moves: [] }));
      return edits;
    });
  }

  /** Runs `action` with the first `count` links checked out. What it does to the files is taken back before their next use. */
  async visit<T>(count: number, action: () => Promise<T>): Promise<T> {
    await this.#settle();
    await this.#apply(this.#editsTo(count));
    this.#applied = count;
    // So that a check which asks git, for a version or for what a generator has changed, sees what would land.
    const move = await headMove(this.#git, this.committer.at, this.#owner.worktree, this.commitAt(count));
    await makeMoves(this.#git, this.#root, [move], []);
    const tidy = await rememberFiles(this.#turn, this.#owner.worktree);
    this.#owed.push(async () => this.#apply(await tidy()));
    return action();
  }

  /** The stored tree of the files as they are now. */
  tree(): Promise<string> {
    const { services, agent } = this.#turn;
    return services.store.use(async () => {
      await this.#settle();
      const { tree } = await workIn(services, this.#git, this.#owner);
      services.store.keep(agent.id, 'tree', tree);
      return tree;
    });
  }

  get #owner(): WorktreeOwner {
    return this.#turn.agent.record as WorktreeOwner;
  }

  /** `fitted` is what is left of its edits on top of the last link. */
  async #conflictIn(entrant: Entrant, paths: string[], fitted: Edit[]): Promise<Refusal | undefined> {
    const [conflicting, kept] = [new Set(paths), new Set(fitted.map(({ path }) => path))];
    // A deletion that comes to nothing, beside a new file, may be the move of a file that is not committed.
    const hasNewFile = fitted.some(({ before, after }) => !before && hasContent(after));
    const suspects = entrant.work.edits.filter(
      ({ path, after }) => conflicting.has(path) || (hasNewFile && !hasContent(after) && !kept.has(path)),
    );
    const { needed } = await uncommittedBelow(this.#turn, this.committer, entrant, suspects, this.base);
    if (paths.length + needed.length === 0) return undefined;
    const files = [...new Set([...paths.map(toText), ...needed])];
    // A repair would have the agent commit the user's changes as its own.
    if (needed.length > 0)
      return {
        kind: 'conflict',
        files,
        reason: `It builds on changes to ${listPaths(needed)} that were uncommitted when it began. Commit those first, or merge it without --commit.`,
      };
    const reason = 'The branch has other changes in the same places.';
    return { kind: 'conflict', files, reason, forRepair: 'They conflict with changes that landed before them.' };
  }

  async #settle(): Promise<void> {
    for (const step of this.#owed.splice(0)) await step();
  }

  /** From the links that the files have now to the first `count`. */
  #editsTo(count: number): Edit[] {
    const between = this.links.slice(Math.min(count, this.#applied), Math.max(count, this.#applied));
    const { edits } = squash(between.map(({ edits }) => ({ edits, moves: [] })));
    return count < this.#applied ? edits.map(reversed).reverse() : edits;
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
    const { store } = this.#turn.services;
    this.#checkUndisturbed(await store.use(() => store.perform('writeEdits', this.#root, edits, 'queue')));
  }

  #checkUndisturbed(paths: string[]): void {
    if (paths.length === 0) return;
    const names = listPaths(paths.map(toText));
    throw new AgentdError('unavailable', `Something else has changed ${names} in the scratch worktree ${this.#root}.`);
  }
}

function filesIn({ executable }: Entrant, edits: Edit[]): Files {
  const pathsOf = (isThere: boolean) =>
    fileEdits(edits).flatMap(({ path, after }) => (hasContent(after) === isThere ? path : []));
  const runnable = edits.filter(({ path, after }) => executable.has(path) && after && gitModeOf(after) === 100_755);
  return { written: pathsOf(true), removed: pathsOf(false), executable: runnable.map(({ path }) => path) };
}

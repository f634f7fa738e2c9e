// A queue's own worktree. It holds the branch with some of the waiting changes on top, each as a commit.
import { mkdir } from 'node:fs/promises';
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
import { Committer, type Files } from '../../../machine/git/commits.ts';
import { headMove, makeMoves } from '../../../machine/git/move-refs.ts';
import type { Git } from '../../../machine/git/run.ts';
import type { Turn } from '../../../runtime/turn.ts';
import { gitOfTurn } from '../../../runtime/workspace.ts';
import { listPaths } from '../../checkpoints/plan.ts';
import { workIn } from '../../worktrees/work.ts';
import type { WorktreeOwner } from '../../worktrees/worktrees.ts';
import { type Entrant, type Refusal, refusalFor, rejected } from './entrant.ts';
import { rememberFiles } from './tidy.ts';
import { uncommittedBelow } from './uncommitted.ts';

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
  /** What the user's sparse checkout leaves out. */
  absent = new Set<string>();
  readonly #turn: Turn;
  readonly #git: Git;
  readonly #root: string;
  /** How many of the links the files have now. */
  #applied = 0;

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
    const commit = await this.committer.commit(parent, filesIn(entrant, edits), message).catch(refusalFor);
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

  /** Runs `action` with the first `count` links checked out, and then takes back what it did to the files. */
  async visit<T>(count: number, action: () => Promise<T>): Promise<T> {
    await this.#moveTo(count);
    // So that a check which asks git, for a version or for what a generator has changed, sees what would land.
    const move = await headMove(this.#git, this.committer.at, this.#owner.worktree, this.commitAt(count));
    await makeMoves(this.#git, this.#root, [move], []);
    const tidy = await rememberFiles(this.#turn, this.#owner.worktree);
    const result = await action();
    await this.#apply(await tidy());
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

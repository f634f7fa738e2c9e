// What an agent has changed in its worktree.
import { existsSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { AgentdError } from '../../../shared/domain/errors.ts';
import type { Submodule, Worktree } from '../../../shared/domain/workspace.ts';
import { isInside } from '../../../shared/node/paths.ts';
import {
  type Edit,
  fileEdits,
  filesOf,
  foldersAbove,
  hasContent,
  isFolder,
  toText,
} from '../../machine/checkpoints/edits.ts';
import type { Snapshot } from '../../machine/checkpoints/snapshot.ts';
import type { Baseline, Moment } from '../../machine/checkpoints/supply.ts';
import { snapshotOf } from '../../machine/checkpoints/take-snapshot.ts';
import { gitModeOf } from '../../machine/checkpoints/trees.ts';
import { addedToGit } from '../../machine/dependencies/find.ts';
import { filesOfCommit, findCheckout, type Staged, skippedIn } from '../../machine/git/checkout.ts';
import { hasOwnRefs, lenderOf } from '../../machine/git/private-folder.ts';
import { type Git, run } from '../../machine/git/run.ts';
import type { Services } from '../../runtime/turn.ts';
import { examine } from './findings.ts';
import type { WorktreeOwner } from './worktrees.ts';

export interface Work extends Snapshot, Baseline {
  /** Submodules in which it has changed something, and other inner repositories. `edits` has none of their files. */
  inner: string[];
  /** Submodules that have its commits, and whose folders it has removed. */
  removed: Submodule[];
  /** The copies of dependencies in which it has added files to git. `edits` has none of those. */
  addedDependencies: string[];
  head: string;
  /** Where its index differs from the commit that it started on. */
  staged: Staged[];
  edits: Edit[];
  files: string[];
  hasOwnRefs: boolean;
}

/** Its work as it is now, committed or not. Only within `store.use`. */
export async function workIn(services: Services, git: Git, owner: WorktreeOwner): Promise<Work> {
  const { id, worktree } = owner;
  const { root } = worktree;
  if (![root, worktree.gitDir, lenderOf(worktree).gitDir].every(existsSync)) {
    throw new AgentdError(
      'unavailable',
      `The worktree ${root} or its repository ${worktree.origin} has been moved or deleted. Put it back, or give it up with \`agentd rm --force ${id}\`.`,
    );
  }
  const { start, supplied } = await baselineOf(services, git, owner);
  const { find } = await examine(services, git, owner);
  async function findEdits(also?: string[]) {
    const found = await find({ start, supplied }, also);
    return { ...found, all: await services.store.perform('compare', start, found.snapshot.tree) };
  }
  const usual = await findEdits();
  // Seldom has a tool written a file that git ignores. Without that, a merge queue has the same question as all others.
  const counted = new Set(usual.all.map(({ path }) => toText(path)));
  const also = writtenIn(owner).filter((path) => !counted.has(path));
  const { head, snapshot, staged, withCommits, all } = also.length > 0 ? await findEdits(also.sort()) : usual;
  const removed = withCommits.filter((submodule) => !existsSync(join(submodule.root, '.git')));
  const committed = withCommits.filter((each) => !removed.includes(each)).map((each) => relative(root, each.root));
  const inner = [...new Set([...snapshot.inner, ...snapshot.editedSubmodules, ...committed])];
  const edits = withoutEmptyFolders(await withoutWidening(git, worktree, all));
  const files = filesOf(edits);
  return {
    ...snapshot,
    inner,
    removed,
    addedDependencies: addedToGit(root, staged),
    staged,
    start,
    supplied,
    head,
    edits,
    files,
    hasOwnRefs: await hasOwnRefs(worktree),
  };
}

/** Its changed files, below its root. Only this list tells which ignored files count. */
export const writtenIn = ({ worktree: { root }, changedFiles = [] }: WorktreeOwner): string[] =>
  changedFiles.filter((path) => isInside(root, path)).map((path) => relative(root, path));

/** Its files as they are now. Only within `store.use`. */
export async function momentOf(services: Services, git: Git, owner: WorktreeOwner): Promise<Moment> {
  const { id, worktree } = owner;
  const { tree, checkpoint } = await snapshotOf(services, git, worktree, {
    also: writtenIn(owner),
    since: worktree.start,
  });
  for (const each of [tree, checkpoint]) services.store.keep(id, 'tree', each);
  return { tree, checkpoint };
}

/** What its work is measured from. All that has changed since a set-up began is the set-up's doing. */
export async function baselineOf(services: Services, git: Git, owner: WorktreeOwner): Promise<Baseline> {
  const { id, worktree } = owner;
  const start = worktree.start ?? (await storeBase(services, git, owner));
  const baseline = { start, supplied: worktree.supplied };
  if (!worktree.beforeSetUp) return baseline;
  const moved = await services.store.perform(
    'absorb',
    baseline,
    worktree.beforeSetUp,
    await momentOf(services, git, owner),
  );
  for (const each of [moved.start, moved.supplied]) services.store.keep(id, 'tree', each);
  return moved;
}

/** A file that the user's sparse checkout leaves out, and that the agent has only checked out, is no change. */
async function withoutWidening(git: Git, worktree: Worktree, edits: Edit[]): Promise<Edit[]> {
  const isNew = ({ before, after }: Edit) => !before && hasContent(after);
  if (!edits.some(isNew) || !existsSync(join(worktree.gitDir, 'info/sparse-checkout'))) return edits;
  const [committed, skipped] = await Promise.all([
    filesOfCommit(git, worktree, worktree.head),
    findCheckout(git, worktree.origin).then(async (origin) => new Set(await skippedIn(git, origin))),
  ]);
  const isCommitted = ({ path, after }: Edit) => after && committed.get(path) === `${gitModeOf(after)} ${after.id}`;
  // Git drops the mark once the file is there. One that is missing without it was deleted, and the agent has restored it.
  const wasLeftOut = ({ path }: Edit) => skipped.has(path) || existsSync(join(worktree.origin, toText(path)));
  return edits.filter((edit) => !(isNew(edit) && isCommitted(edit) && wasLeftOut(edit)));
}

/** A folder that comes or goes by itself is an inner repository's place, or one that git would not see. */
function withoutEmptyFolders(edits: Edit[]): Edit[] {
  const files = new Set(fileEdits(edits));
  const needed = new Set([...files].flatMap(({ path }) => foldersAbove(path)));
  return edits.filter((edit) => files.has(edit) || needed.has(edit.path) || [edit.before, edit.after].every(isFolder));
}

/** For a worktree of 0.1.0, which git checked out: the same is done again, so that the same bytes are compared. */
async function storeBase(services: Services, git: Git, { id, worktree }: WorktreeOwner): Promise<string> {
  const scratch = `${worktree.root}.base`;
  const { commonDir } = lenderOf(worktree);
  const checkout = { ...worktree, commonDir, root: join(scratch, 'files'), index: join(scratch, 'index') };
  await rm(scratch, { recursive: true, force: true });
  await mkdir(checkout.root, { recursive: true });
  try {
    await run(git, checkout, ['read-tree', '--reset', '-u', `${worktree.base}`]);
    const { tree } = await snapshotOf(services, git, checkout);
    services.store.keep(id, 'tree', tree);
    await services.registry.use(id, (agent) =>
      agent.write({
        type: 'worktree.set',
        worktree: { ...worktree, start: tree },
        files: agent.record.changedFiles ?? [],
      }),
    );
    return tree;
  } finally {
    await services.store.perform('forgetFolder', checkout.root);
    await rm(scratch, { recursive: true, force: true });
  }
}

/** The worktree, with what `work` was measured from. */
export const measuredAs = ({ worktree }: WorktreeOwner, { start, supplied }: Work): Worktree => ({
  ...worktree,
  start,
  supplied,
  beforeSetUp: undefined,
});

export const isUntouched = ({ worktree }: WorktreeOwner, work: Work): boolean =>
  [work.edits, work.inner, work.removed, work.addedDependencies, work.unreadable].every(({ length }) => length === 0) &&
  work.head === worktree.head &&
  !work.hasOwnRefs;

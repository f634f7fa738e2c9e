// What a merge cannot bring from a worktree, in words for whoever merges.
import { join, relative } from 'node:path';
import { shellWord } from '../../../shared/domain/shell-word.ts';
import type { Registry } from '../../journal/registry.ts';
import { toText } from '../../machine/checkpoints/edits.ts';
import { strandedRefs } from '../../machine/git/private-folder.ts';
import type { Git } from '../../machine/git/run.ts';
import { listPaths } from '../checkpoints/plan.ts';
import type { Work } from './work.ts';
import { contributorsOf, hasWorktree, type WorktreeOwner } from './worktrees.ts';

export interface LeftBehind {
  /** Whether the worktree has work that would be lost with it. */
  stays: boolean;
  /** Whether a merge would bring only a part of its changes. A branch or a stash beside them does not count. */
  isPartial: boolean;
  warnings: string[];
}

export async function leftBehindBy(
  registry: Registry,
  git: Git,
  { id, worktree }: WorktreeOwner,
  work: Work,
): Promise<LeftBehind> {
  const [refs, children] = await Promise.all([
    strandedRefs(git, worktree, work.head),
    unmergedChildrenOf(registry, id),
  ]);
  const { staged } = work;
  const absent = new Set(work.absent);
  const hidden = staged.filter(({ path }) => absent.has(path)).map(({ path }) => toText(path));
  const submodules = staged
    .filter(({ isSubmodule }) => isSubmodule)
    .map(({ path }) => toText(path))
    .filter((path) => !work.inner.includes(path));

  const holds = [
    ...refs.map((ref) => aboutRef(worktree.root, ref)),
    ...work.removed.map(
      ({ root, gitDir }) =>
        `it made commits in the submodule ${relative(worktree.root, root)}, and then removed its folder. They are in ${gitDir}, which you can fetch from`,
    ),
    work.addedDependencies.length > 0 &&
      `it added files to git in its copy of the dependencies, which is never merged: ${listPaths(work.addedDependencies)}. Take them from the folder that \`agentd worktree ${id}\` prints`,
    hidden.length > 0 &&
      `it changed files that its sparse checkout now leaves out: ${listPaths(hidden)}. Run \`git sparse-checkout disable\` there, and merge again`,
    work.unreadable.length > 0 &&
      `these cannot be read: ${listPaths(work.unreadable.map((path) => join(worktree.root, path)))}. Change their modes, and merge again`,
  ].filter(Boolean);
  const warnings = [
    ...holds.map((why) => `The worktree of ${id} is kept, since ${why}.`),
    submodules.length > 0 &&
      `${id} added, moved, removed or updated these submodules, which a merge leaves as they are: ${listPaths(submodules)}. Do that with git, and check .gitmodules.`,
    children.length > 0 &&
      `These subagents of ${id} have unmerged worktrees, which merge by their own ids: ${listPaths(children)}.`,
  ].filter((warning) => warning !== false);
  const isPartial = holds.length > refs.length || work.inner.length + submodules.length > 0;
  return { stays: holds.length > 0 || work.inner.length > 0, isPartial, warnings };
}

/** The agent chose the branch's name, and a person will paste it into a shell. */
function aboutRef(root: string, ref: string): string {
  if (ref === 'refs/stash')
    return `its stash is not merged. To take the latest entry: git fetch ${shellWord(root)} ${ref} && git stash apply FETCH_HEAD`;
  const name = ref.replace('refs/heads/', '');
  return `its branch ${name} has commits that are not merged. To fetch them: git fetch ${shellWord(root)} ${shellWord(`${ref}:from-agent/${name}`)}`;
}

async function unmergedChildrenOf(registry: Registry, id: string): Promise<string[]> {
  const found: string[] = [];
  for (const child of await registry.use(id, ({ childIds }) => [...childIds]))
    if (registry.index.has(child))
      found.push(...(await contributorsOf(registry, child)).filter(hasWorktree).map((record) => record.id));
  return found;
}

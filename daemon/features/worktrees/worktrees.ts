// What becomes of an agent's worktree. Callers hold the lock on its folder.
import { existsSync, realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import { AgentdError } from '../../../shared/domain/errors.ts';
import type { AgentRecord } from '../../../shared/domain/record.ts';
import { isKept, MAX_CHANGED_FILES, type Worktree } from '../../../shared/domain/workspace.ts';
import { worktreesPath } from '../../../shared/node/home.ts';
import { isInside } from '../../../shared/node/paths.ts';
import { yielding } from '../../../shared/node/yielding.ts';
import type { Registry } from '../../journal/registry.ts';
import { type Change, changedPaths } from '../../machine/git/diff.ts';
import { handOver } from '../../machine/git/hand-over.ts';
import { hasOwnRefs, lenderOf } from '../../machine/git/private-folder.ts';
import type { Git } from '../../machine/git/run.ts';
import { linksIn, snapshot } from '../../machine/git/snapshot.ts';
import { removeWorktree } from '../../machine/git/worktree.ts';
import type { Services, Turn } from '../../runtime/turn.ts';
import { forgetWriter } from '../conflicts/writers.ts';

export type WorktreeOwner = AgentRecord & { worktree: Worktree };

export const hasWorktree = (record: AgentRecord): record is WorktreeOwner => isKept(record.worktree);

export const worktreePath = (home: string, id: string): string => worktreesPath(realpathSync(home), id);

/** By the owner's id, the turns that work in its worktree or in one made from it. */
export const users = new Map<string, Set<Turn>>();

export interface Work extends Change {
  head: string;
  files: string[];
  /** Repositories inside it, whose files cannot be merged. */
  inner: string[];
  hasOwnRefs: boolean;
}

/** Its work as it is now, committed or not. What is to be shown or merged is first `verified`, in the user's repository. */
export async function workIn(git: Git, owner: WorktreeOwner, { verified = false } = {}): Promise<Work> {
  const { id, worktree, changedFiles = [] } = owner;
  const { root, base } = worktree;
  if (![root, worktree.gitDir, lenderOf(worktree).gitDir].every(existsSync)) {
    throw new AgentdError(
      'unavailable',
      `The worktree ${root} or its repository ${worktree.origin} has been moved or deleted. Put it back, or give it up with \`agentd rm --force ${id}\`.`,
    );
  }
  const also = changedFiles.filter((path) => isInside(root, path)).map((path) => relative(root, path));
  const { head, tree } = await snapshot(git, worktree, { also, since: base });
  if (verified) await handOver(git, worktree, [tree], [base]);
  const store = verified ? lenderOf(worktree) : worktree;
  const files = tree === base ? [] : await changedPaths(git, store, base, tree);
  const inner = (await linksIn(git, store, tree)).filter(({ contents }) => contents?.length).map(({ path }) => path);
  return { base, head, tree, files, inner, hasOwnRefs: await hasOwnRefs(worktree) };
}

export const isUntouched = ({ worktree }: WorktreeOwner, work: Work): boolean =>
  work.files.length === 0 && work.inner.length === 0 && work.head === worktree.head && !work.hasOwnRefs;

/** Records its state, and then removes the folder if that state has none. */
export async function setState(
  services: Services,
  git: Git,
  owner: WorktreeOwner,
  change: Partial<Worktree>,
  work: Work,
) {
  const worktree = { ...owner.worktree, ...change };
  const changed = new Set(work.files.map((file) => join(worktree.root, file)));
  // Those that a tool wrote come first, since only this list keeps the ones that git ignores.
  const written = (owner.changedFiles ?? []).filter((path) => changed.has(path) || !isInside(worktree.root, path));
  const files = [...new Set([...written, ...changed])].slice(0, MAX_CHANGED_FILES);
  await services.registry.use(owner.id, (agent) => {
    agent.write({ type: 'worktree.set', worktree, files });
    if (!isKept(worktree)) agent.write({ type: 'folder.set', cwd: agent.history.options.cwd });
  });
  if (isKept(worktree)) return;
  await removeWorktree(git, worktree);
  await forgetWriter(
    services.home,
    owner.id,
    (owner.changedFiles ?? []).filter((path) => isInside(worktree.root, path)),
  );
}

/** Whose changes an id stands for: its own and its descendants', down to and including any that has a worktree. */
export async function contributorsOf(registry: Registry, id: string): Promise<AgentRecord[]> {
  const found = new Map([[id, await registry.record(id)]]);
  for (const record of found.values()) {
    for await (const child of yielding(record.worktree ? [] : await registry.use(record.id, (node) => node.childIds))) {
      if (registry.index.has(child)) found.set(child, await registry.record(child));
    }
  }
  return [...found.values()];
}

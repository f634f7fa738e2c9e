import { join } from 'node:path';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { isRunning } from '../../../shared/domain/record.ts';
import type { MergeResult } from '../../../shared/domain/workspace.ts';
import type { Agent } from '../../journal/agent.ts';
import { merge } from '../../machine/git/merge.ts';
import type { Git } from '../../machine/git/run.ts';
import { findCheckout } from '../../machine/git/snapshot.ts';
import { withLocks } from '../../machine/path-locks.ts';
import type { Services } from '../../runtime/turn.ts';
import { addWriter } from '../conflicts/writers.ts';
import { savePatch } from './patches.ts';
import {
  contributorsOf,
  hasWorktree,
  setState,
  users,
  type Work,
  workIn,
  type WorktreeOwner,
  worktreePath,
} from './worktrees.ts';

/** Throws if the merge may not change these files. */
type Check = (paths: string[]) => Promise<void>;

/** Merges the worktree of an agent, or all those under an agent or swarm that has none, and removes them. */
export async function mergeWorktrees(
  services: Services,
  git: Git,
  id: string,
  markers: boolean,
  check?: Check,
): Promise<MergeResult> {
  const { registry, home } = services;
  const contributors = await contributorsOf(registry, id);
  const busy = contributors.find((record) => isRunning(record) && (record.worktree || record.kind === 'swarm'));
  if (busy) throw stillRunning(busy.id);
  if (!contributors.some(({ worktree }) => worktree)) {
    throw new AgentdError(
      'usage',
      `${id} has no worktree of its own, so its changes are already in the folder that it worked in.`,
    );
  }
  const ids = contributors.filter(hasWorktree).map((record) => record.id);

  return registry.use(id, ({ lineage }) => {
    const above = lineage.slice(1);
    const folders = [...ids, ...above.map((agent) => agent.id)].map((each) => worktreePath(home, each));
    return withLocks(folders, async () => {
      const owners: WorktreeOwner[] = [];
      for (const each of ids) {
        const [user] = users.get(each) ?? [];
        if (user) throw stillRunning(user.agent.id);
        // Another merge may have come first.
        const record = await registry.record(each);
        if (hasWorktree(record)) owners.push(record);
      }
      return mergeOwners(services, git, owners, above, markers, check);
    });
  });
}

async function mergeOwners(
  services: Services,
  git: Git,
  owners: WorktreeOwner[],
  above: Agent[],
  markers: boolean,
  check?: Check,
) {
  const [origin, another] = new Set(owners.map(({ worktree }) => worktree.origin));
  if (!origin) return { merged: [], files: [], conflicts: [], kept: [] };
  if (another)
    throw new AgentdError(
      'usage',
      `These are worktrees of both ${origin} and ${another}. Merge each agent by its own id.`,
    );
  const works: (Work & { owner: WorktreeOwner })[] = [];
  for (const owner of owners) {
    const work = await workIn(git, owner, { verified: true });
    await savePatch(git, owner, work);
    works.push({ ...work, owner });
  }

  // Into its parent's worktree, while there is one.
  const parent = above.find(({ record }) => hasWorktree(record));
  const into = parent?.record.worktree ?? (await findCheckout(git, origin));
  const paths = works.flatMap(({ files }) => files);
  const targets = paths.map((path) => join(into.root, path));
  await check?.(targets);
  const outcome = await withLocks([into.gitDir, ...targets], async () => {
    const done = await merge(git, into, works, paths, markers);
    for (const { owner, files } of done.isApplied ? works : []) {
      for (const file of files) {
        const path = join(into.root, file);
        await addWriter(services.home, path, { id: owner.id, at: Date.now() });
        if (parent && !parent.record.changedFiles?.includes(path)) parent.write({ type: 'file.changed', path });
      }
    }
    return done;
  });
  const conflicts = owners
    .map(({ id }, place) => ({ id, files: outcome.conflicts[place] ?? [] }))
    .filter(({ files }) => files.length > 0);
  if (!outcome.isApplied) return { merged: [], files: [], conflicts, kept: [] };

  for (const { owner, ...work } of works) {
    // What a repository inside it holds has not been merged, so it stays, to be measured from here.
    const state =
      work.inner.length > 0 ? { state: 'unmerged' as const, base: work.tree } : { state: 'merged' as const };
    await setState(services, git, owner, state, work);
  }
  const kept = works.flatMap(({ owner, inner }) => inner.map((path) => join(owner.worktree.root, path)));
  return { merged: owners.map(({ id }) => id), files: outcome.files, conflicts, kept };
}

const stillRunning = (id: string) =>
  new AgentdError('conflict', `${id} is still running, so nothing was merged. Wait for it to end, or stop it.`);

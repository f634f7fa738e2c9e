import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename } from 'node:path';
import type { AgentRecord } from '../../../shared/domain/record.ts';
import { isKept } from '../../../shared/domain/workspace.ts';
import { workFolders } from '../../../shared/node/work-folders.ts';
import { yielding } from '../../../shared/node/yielding.ts';
import { foldersOf, removeFromRepository } from '../../machine/git/worktree.ts';
import { withLocks } from '../../machine/path-locks.ts';
import { cannotDelete, emptyTrash, throwAway } from '../../machine/trash.ts';
import type { Services } from '../../runtime/turn.ts';
import { gitOfDaemon } from '../../runtime/workspace.ts';
import { forgetWriter } from '../conflicts/writers.ts';
import { isUntouched, workIn } from './work.ts';
import { discardWorktree, hasWorktree, worktreePath } from './worktrees.ts';

async function idsWithFolders(home: string): Promise<Set<string>> {
  const lists = await Promise.all(workFolders(home, 'worktrees').map((folder) => readdir(folder).catch(() => [])));
  return new Set(lists.flat().map((name) => basename(name, '.git')));
}

/** Those whose worktrees hold work now, whatever they held when their turns ended. In doubt, one does. */
export async function withUnmergedWork(services: Services, ids: string[]): Promise<string[]> {
  const holdsWork = async (id: string) => {
    const record = await services.registry.record(id);
    return (
      hasWorktree(record) &&
      !isUntouched(record, await services.store.use(() => workIn(services, gitOfDaemon(services), record)))
    );
  };
  const found: string[] = [];
  const present = await idsWithFolders(services.home);
  for (const id of ids.filter((each) => present.has(each))) {
    const root = worktreePath(services.home, id);
    if (existsSync(root) && (await withLocks([root], () => holdsWork(id)).catch(() => true))) found.push(id);
  }
  return found;
}

/** A crash or a stop may have come between recording that a worktree is done with and removing it. */
export async function removeFinishedWorktrees(services: Services): Promise<void> {
  const { home, registry, log } = services;
  for await (const id of yielding(await idsWithFolders(home))) {
    if (!registry.index.has(id)) continue;
    await withLocks([worktreePath(home, id)], async () => {
      const { worktree, ...record } = await registry.record(id);
      if (worktree && !isKept(worktree))
        await services.store.use(() => discardWorktree(services, gitOfDaemon(services), { ...record, worktree }));
    }).catch((error) => log.warn({ id, err: error }, 'could not remove a finished worktree'));
  }
  for (const path of await emptyTrash(services)) log.warn({ path }, 'could not delete this from the trash');
}

/** Resolves once nothing is left of these agents' removed worktrees. What stays of another's is no failure. */
export async function deleteRemovedWorktrees(services: Services, ids: string[]): Promise<void> {
  const left = await emptyTrash(services);
  const own = left.find((path) => ids.some((id) => basename(path).startsWith(`${id}.`)));
  if (own) throw cannotDelete(own);
}

/** What an agent has outside its own folder. */
export type Leftovers = Pick<AgentRecord, 'id' | 'worktree' | 'changedFiles'>;

export async function leftoversOf({ registry, home }: Services, ids: string[]): Promise<Leftovers[]> {
  const leftovers: Leftovers[] = [];
  const present = await idsWithFolders(home);
  for await (const id of yielding(ids)) {
    const { worktree, changedFiles } = await registry.record(id).catch((): Leftovers => ({ id }));
    if (changedFiles?.length || isKept(worktree) || present.has(id)) leftovers.push({ id, worktree, changedFiles });
  }
  return leftovers;
}

export async function discardLeftovers(
  services: Services,
  { id, worktree, changedFiles = [] }: Leftovers,
): Promise<void> {
  const root = worktreePath(services.home, id);
  await withLocks([root], async () => {
    await throwAway(services, foldersOf(worktree?.root ?? root));
    if (worktree) await removeFromRepository(gitOfDaemon(services), worktree);
  });
  const merged = worktree ? changedFiles.map((path) => path.replace(worktree.root, () => worktree.origin)) : [];
  await forgetWriter(services.home, id, [...changedFiles, ...merged]);
}

import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { AgentdError } from '../../shared/domain/errors.ts';
import { descendantFolders } from '../../shared/node/home.ts';
import { resolved } from '../../shared/node/paths.ts';
import { keepWritablePlaces } from '../../shared/node/writable-places.ts';
import { discardCaches } from '../machine/sandbox/caches.ts';
import { deleteFolders } from '../machine/trash.ts';
import { yielding } from '../../shared/node/yielding.ts';
import { counted } from '../../shared/view/numbers.ts';
import {
  deleteRemovedWorktrees,
  discardLeftovers,
  type Leftovers,
  leftoversOf,
  withUnmergedWork,
} from '../features/worktrees/clean-up.ts';
import type { Services } from '../runtime/turn.ts';
import type { Methods } from './client.ts';

/** The methods that delete ended agents. */
export function removalMethods(services: Services): Pick<Methods, 'remove' | 'prune'> {
  const { registry, turns } = services;
  const { index } = registry;
  const recordOf = (id: string) => registry.record(id).catch(() => undefined);

  /** An agent or a swarm, and its descendants. A root's are found by their folders, so that damaged ones go too. */
  async function familyOf(id: string): Promise<string[]> {
    const dir = index.dirOf(id);
    if (dir === join(index.sessions, id)) {
      const inside = await Promise.all(descendantFolders(dir).map((folder) => readdir(folder).catch(() => [])));
      return [id, ...inside.flat()];
    }
    const family = [id];
    for (const child of await registry.use(id, (node) => node.childIds).catch(() => [])) {
      // A swarm may have continued agents that are not its own.
      const record = await recordOf(child);
      if (record && (record.swarmId ?? record.parentId) === id) family.push(...(await familyOf(child)));
    }
    return family;
  }

  /** The ids go before the files, so that nothing can resume an agent whose files are going. */
  async function erase(family: string[], leftovers: Leftovers[]): Promise<void> {
    const dirs: string[] = [];
    for await (const id of yielding(family)) {
      if (index.has(id)) dirs.push(index.dirOf(id));
      registry.forget(id);
    }
    for (const each of leftovers) await discardLeftovers(services, each);
    // From the last, since removing a folder with thousands in it would start on all of them at once.
    for (const dir of dirs.toReversed()) await rm(dir, { recursive: true, force: true });
  }

  /** What a running agent's commands have used stays. */
  async function pruneCaches(olderThanMs: number): Promise<void> {
    const starts = [...turns.values()].map(({ agent }) => Date.parse(agent.record.startedAt ?? agent.record.createdAt));
    const folder = await discardCaches(services.home, Math.min(Date.now() - olderThanMs, ...starts));
    if (folder) await deleteFolders(services, [folder]);
  }

  /** A place is trusted again once no run that worked there is left. */
  async function pruneWritablePlaces(): Promise<void> {
    const folders: string[] = [];
    for (const id of await readdir(index.sessions)) {
      const root = await recordOf(id);
      if (root) folders.push(resolved(root.worktree?.origin ?? root.cwd));
    }
    if (turns.size === 0) keepWritablePlaces(services.home, folders);
  }

  return {
    async remove({ ids, force }) {
      const families = await Promise.all(ids.map(async (id) => familyOf(await index.complete(id))));
      const removed = [...new Set(families.flat())];
      const leftovers = await leftoversOf(services, removed);
      const unmerged = force ? [] : await withUnmergedWork(services, removed);
      const running = removed.find((id) => turns.has(id));
      if (running)
        throw new AgentdError(
          'conflict',
          `${running} is running, so nothing was removed. \`agentd kill ${running}\` ends it.`,
        );
      if (unmerged[0]) throw hasUnmergedWork(unmerged[0], unmerged.length - 1);
      await erase(removed, leftovers);
      await Promise.all([services.store.release(removed), deleteRemovedWorktrees(services, removed)]);
      return { removed };
    },

    async prune({ olderThanMs, dryRun, force }) {
      const removed: string[][] = [];
      const unmerged: string[][] = [];
      for (const id of await readdir(index.sessions)) {
        const root = await recordOf(id);
        if (!root || Date.now() - Date.parse(root.endedAt ?? root.createdAt) < olderThanMs) continue;
        const family = index.has(id) ? await familyOf(id) : [];
        const isBusy = () => family.some((member) => turns.has(member));
        if (isBusy()) continue;
        const leftovers = await leftoversOf(services, family);
        const holding = force ? [] : await withUnmergedWork(services, family);
        unmerged.push(holding);
        if (holding.length > 0 || isBusy()) continue;
        if (!dryRun) await erase(family, leftovers);
        removed.push(family);
      }
      if (!dryRun)
        await Promise.all([
          pruneCaches(olderThanMs),
          pruneWritablePlaces(),
          services.store.release(removed.flat()),
          deleteRemovedWorktrees(services, removed.flat()),
        ]);
      return { removed: removed.flat(), unmerged: unmerged.flat() };
    },
  };
}

function hasUnmergedWork(id: string, others: number): AgentdError {
  const who = others > 0 ? `${id} and ${counted(others, 'other')} have` : `${id} has`;
  return new AgentdError(
    'conflict',
    `${who} unmerged work in a worktree, so nothing was removed. \`agentd diff ${id}\` shows it, \`agentd merge ${id}\` brings it in, and --force deletes it.`,
  );
}

import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { AgentdError } from '../../shared/domain/errors.ts';
import type { Services } from '../supervisor/services.ts';
import type { Methods } from './methods.ts';

/** The methods that delete ended agents. */
export function removalMethods({ registry, turns }: Services): Pick<Methods, 'remove' | 'prune'> {
  const { catalog } = registry;
  const recordOf = (id: string) => registry.record(id).catch(() => undefined);

  /** An agent and its descendants. A root's are found by their folders, so that damaged ones go too. */
  async function familyOf(id: string): Promise<string[]> {
    const dir = catalog.dirOf(id);
    const isRoot = dir === join(catalog.sessions, id);
    const others = await readdir(isRoot ? join(dir, 'subagents') : join(dir, '..')).catch(() => []);
    if (isRoot) return [id, ...others];
    const family = [id];
    const parents = new Map<string, string | null | undefined>();
    for (const other of others) parents.set(other, (await recordOf(other))?.parentId);
    for (const member of family) family.push(...others.filter((other) => parents.get(other) === member));
    return family;
  }

  /** The ids go at once, with the check still true, so that nothing can resume an agent whose files are going. */
  async function erase(family: string[]): Promise<void> {
    const dirs = family.filter((id) => catalog.has(id)).map((id) => catalog.dirOf(id));
    for (const id of family) registry.forget(id);
    for (const dir of dirs) await rm(dir, { recursive: true, force: true });
  }

  return {
    async remove({ ids }) {
      const families = await Promise.all(ids.map(async (id) => familyOf(await catalog.complete(id))));
      const removed = [...new Set(families.flat())];
      const running = removed.find((id) => turns.has(id));
      if (running)
        throw new AgentdError(
          'conflict',
          `${running} is running, so nothing was removed. \`agentd kill ${running}\` ends it.`,
        );
      await erase(removed);
      return { removed };
    },

    async prune({ olderThanMs, dryRun }) {
      const removed: string[][] = [];
      for (const id of await readdir(catalog.sessions)) {
        const root = await recordOf(id);
        if (!root || Date.now() - Date.parse(root.endedAt ?? root.createdAt) < olderThanMs) continue;
        const family = catalog.has(id) ? await familyOf(id) : [];
        if (family.some((member) => turns.has(member))) continue;
        if (!dryRun) await erase(family);
        removed.push(family);
      }
      return { removed: removed.flat() };
    },
  };
}

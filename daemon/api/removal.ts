import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate as yieldToLoop } from 'node:timers/promises';
import { AgentdError } from '../../shared/domain/errors.ts';
import type { Agent } from '../registry/agent.ts';
import type { Services } from '../supervisor/services.ts';
import type { Methods } from './methods.ts';

const IDS_BETWEEN_YIELDS = 500;

/** The methods that delete ended agents. */
export function removalMethods({ registry, turns }: Services): Pick<Methods, 'remove' | 'prune'> {
  const { catalog } = registry;
  const recordOf = (id: string) => registry.record(id).catch(() => undefined);

  /** An agent or a swarm, and its descendants. A root's are found by their folders, so that damaged ones go too. */
  async function familyOf(id: string): Promise<string[]> {
    const dir = catalog.dirOf(id);
    if (dir === join(catalog.sessions, id)) {
      const inside = (folder: string) => readdir(join(dir, folder)).catch(() => []);
      return [id, ...(await inside('swarms')), ...(await inside('subagents'))];
    }
    const family = [id];
    const started = ({ history }: Agent) => [...history.tasks.keys(), ...history.roster.ids.values()];
    for (const child of await registry.use(id, started).catch(() => [])) {
      // A swarm may have continued agents that are not its own.
      const record = await recordOf(child);
      if (record && (record.swarmId ?? record.parentId) === id) family.push(...(await familyOf(child)));
    }
    return family;
  }

  /** The ids go before the files, so that nothing can resume an agent whose files are going. */
  async function erase(family: string[]): Promise<void> {
    const dirs: string[] = [];
    for (const [place, id] of family.entries()) {
      if (catalog.has(id)) dirs.push(catalog.dirOf(id));
      registry.forget(id);
      if ((place + 1) % IDS_BETWEEN_YIELDS === 0) await yieldToLoop();
    }
    // From the last, since removing a folder with thousands in it would start on all of them at once.
    for (const dir of dirs.toReversed()) await rm(dir, { recursive: true, force: true });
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

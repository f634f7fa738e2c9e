// Takes from a scratch worktree what a run of the check has left there. A stale build would decide the next run.
import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Worktree } from '../../../../shared/domain/workspace.ts';
import { CLOCK_LAG_MS } from '../../../../shared/node/file-version.ts';
import { planOf } from '../../../machine/dependency-plan.ts';
import { type Edit, foldersAbove, isCovered, toText } from '../../../machine/checkpoints/edits.ts';
import { DEPENDENCY_FOLDERS, UNLIMITED } from '../../../machine/checkpoints/limits.ts';
import type { Checkpoint } from '../../../machine/checkpoints/operations.ts';
import { scanOptions } from '../../../machine/checkpoints/scan-options.ts';
import { outside } from '../../../machine/checkpoints/take-snapshot.ts';
import { deleteFolders } from '../../../machine/trash.ts';
import type { Turn } from '../../../runtime/turn.ts';

/** Call it before a run. Afterwards, the function that it gives removes build folders, and gives the edits for the rest. */
export async function rememberFiles({ services, agent, run }: Turn, { root, supplied }: Worktree) {
  const { store } = services;
  const options = scanOptions(services, run.commandEnv, UNLIMITED);
  const checkpoint = async () => ((await store.perform('checkpoint', root, options)) as Checkpoint).tree;
  const before = await store.use(async () => {
    const tree = await checkpoint();
    store.keep(agent.id, 'tree', tree);
    return tree;
  });
  const second = Math.floor(Date.now() / 1000);

  return (): Promise<Edit[]> =>
    store.use(async () => {
      const isNoDependency = outside(planOf(root).paths);
      const all = await store.perform('compare', null, await checkpoint());
      const unstored = all.flatMap((edit) => (isCovered(edit) ? [] : edit.path)).filter(isNoDependency);
      const built = new Set(unstored.filter((path) => !isCache(root, path)));
      const folders = [...built].map((path) => join(root, toText(path)));
      await deleteFolders(services, folders);
      // Python's cache knows a file by its size and the second in which it was written.
      if (built.size < unstored.length) await sleep(Math.max(0, (second + 1) * 1000 + CLOCK_LAG_MS - Date.now()));

      const changed = await store.perform('compare', await checkpoint(), before);
      const given = supplied && built.size > 0 ? await store.perform('compare', null, supplied) : [];
      return [
        ...changed.filter((edit) => isCovered(edit) && isNoDependency(edit.path)),
        ...given.filter(({ path }) => [path, ...foldersAbove(path)].some((each) => built.has(each))),
      ];
    });
}

/** These know by themselves what is out of date. Cargo, for one, puts the tag into its `target`. */
const isCache = (root: string, path: string): boolean =>
  DEPENDENCY_FOLDERS.includes(posix.basename(path)) || existsSync(join(root, toText(path), 'CACHEDIR.TAG'));

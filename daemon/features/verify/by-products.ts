// A report that a check writes is not the agent's work. Left in a worktree, it would be merged, and conflict with others.
import { isFolder, reversed } from '../../machine/checkpoints/edits.ts';
import type { Turn } from '../../runtime/turn.ts';
import { filesNow, ownWorktreeOf } from './files.ts';

/** In the agent's own worktree, deletes the files that `check` adds and git does not ignore, if that is all that it does. */
export async function withoutByProducts<T>(turn: Turn, check: () => Promise<T>): Promise<T> {
  const { services, agent, processes } = turn;
  const { store } = services;
  const worktree = ownWorktreeOf(turn);
  // While a command of the agent's still runs, a new file may be that one's.
  if (!worktree || (processes.groups.size > 0 && (await processes.liveGroups()) > 0)) return check();

  const { root } = worktree;
  const before = await store.use(async () => {
    const { tree, ignored } = await filesNow(turn, { root, isRepository: true, tree: worktree.start });
    store.keep(agent.id, 'tree', tree);
    return { tree, ignored: new Set(ignored.map(([path]) => path)) };
  });
  const result = await check();
  await store.use(async () => {
    const { tree } = await filesNow(turn, { root, isRepository: true, tree: before.tree });
    const edits = await store.perform('compare', before.tree, tree);
    // A new file may then hold work that the check moved there, or be needed by a file that it rewrote.
    if (edits.some((edit) => edit.before && !isFolder(edit.before))) return;
    const added = edits.filter((edit) => !edit.before && !before.ignored.has(edit.path));
    if (added.every(({ after }) => isFolder(after))) return;
    const guards = await Promise.all(turn.plugins.flatMap((plugin) => plugin.guardHooks?.() ?? []));
    await store.perform('writeEdits', root, added.map(reversed), agent.id).finally(() => {
      for (const guard of guards) guard?.release?.();
    });
  });
  return result;
}

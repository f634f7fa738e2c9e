// A report that a check writes is not the agent's work. Left in a worktree, it would be merged, and conflict with others.
import { isFolder, reversed } from '../../machine/checkpoints/edits.ts';
import type { OwnResult } from '../../runtime/own-command.ts';
import type { Turn } from '../../runtime/turn.ts';
import { gitOfTurn } from '../../runtime/workspace.ts';
import { examine } from '../worktrees/findings.ts';
import { baselineOf } from '../worktrees/work.ts';
import type { WorktreeOwner } from '../worktrees/worktrees.ts';
import { ownWorktreeOf } from './files.ts';

/** In the agent's own worktree, deletes the files that `check` adds and git does not ignore, if that is all that it does. */
export async function withoutByProducts(turn: Turn, check: () => Promise<OwnResult>): Promise<OwnResult> {
  const { services, agent, processes } = turn;
  const { store } = services;
  const worktree = ownWorktreeOf(turn);
  // While a command of the agent's still runs, a new file may be that one's.
  if (!worktree || (processes.groups.size > 0 && (await processes.liveGroups()) > 0)) return check();

  const [{ root }, git, owner] = [worktree, gitOfTurn(turn), agent.worktreeOwners[0]?.record as WorktreeOwner];
  const before = await store.use(async () => {
    const baseline = await baselineOf(services, git, owner);
    const { fingerprint, find } = await examine(services, git, owner, { idle: turn });
    const { tree, ignored } = (await find(baseline)).snapshot;
    store.keep(agent.id, 'tree', tree);
    return { fingerprint, tree, supplied: baseline.supplied, ignored: new Set(ignored.map(([path]) => path)) };
  });
  const result = await check();
  await store.use(async () => {
    // The checkpoint after the command has just made the same scan.
    const { fingerprint, find } = await examine(services, git, owner, { since: result.endedAt });
    if (fingerprint && fingerprint === before.fingerprint) return;
    const { tree } = (await find({ start: before.tree, supplied: before.supplied })).snapshot;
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

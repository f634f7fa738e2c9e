// A report that a check writes is not the agent's work. Left in a worktree, it would be merged, and conflict with others.
import { isFolder, reversed } from '../../machine/checkpoints/edits.ts';
import { type OwnCommand, type OwnResult, runCommand } from '../../runtime/own-command.ts';
import type { Turn } from '../../runtime/turn.ts';
import { gitOfTurn } from '../../runtime/workspace.ts';
import { examine } from '../worktrees/findings.ts';
import { baselineOf } from '../worktrees/work.ts';
import type { WorktreeOwner } from '../worktrees/worktrees.ts';
import { ownWorktreeOf } from './files.ts';

/** Runs a check. In the agent's own worktree, deletes the files that it adds and git does not ignore, if that is all that it does. */
export async function runWithoutByProducts(turn: Turn, check: OwnCommand): Promise<OwnResult> {
  const { services, processes } = turn;
  // While a command of the agent's still runs, a new file may be that one's.
  if (!ownWorktreeOf(turn) || (processes.groups.size > 0 && (await processes.liveGroups()) > 0))
    return runCommand(turn, check);

  // The checkpoints around the command make both scans.
  const since = process.hrtime.bigint();
  let before: Before | undefined;
  const beforeStart = async () => void (before = await services.store.use(() => lookBefore(turn, since)));
  const result = await runCommand(turn, { ...check, beforeStart });
  await services.store.use(() => deleteAdded(turn, before as Before, result.endedAt));
  return result;
}

type Before = Awaited<ReturnType<typeof lookBefore>>;

const ownerOf = ({ agent }: Turn) => agent.worktreeOwners[0]?.record as WorktreeOwner;

async function lookBefore(turn: Turn, since: bigint) {
  const [{ services, agent }, git, owner] = [turn, gitOfTurn(turn), ownerOf(turn)];
  const baseline = await baselineOf(services, git, owner);
  const { fingerprint, find } = await examine(services, git, owner, { idle: turn, since });
  const { tree, ignored } = (await find(baseline)).snapshot;
  services.store.keep(agent.id, 'tree', tree);
  return { fingerprint, tree, supplied: baseline.supplied, ignored: new Set(ignored.map(([path]) => path)) };
}

async function deleteAdded(turn: Turn, before: Before, since: OwnResult['endedAt']): Promise<void> {
  const [{ services, agent }, owner] = [turn, ownerOf(turn)];
  const { store } = services;
  const { fingerprint, find } = await examine(services, gitOfTurn(turn), owner, { since });
  if (fingerprint && fingerprint === before.fingerprint) return;
  const { tree } = (await find({ start: before.tree, supplied: before.supplied })).snapshot;
  const edits = await store.perform('compare', before.tree, tree);
  // A new file may then hold work that the check moved there, or be needed by a file that it rewrote.
  if (edits.some((edit) => edit.before && !isFolder(edit.before))) return;
  const added = edits.filter((edit) => !edit.before && !before.ignored.has(edit.path));
  if (added.every(({ after }) => isFolder(after))) return;
  const guards = await Promise.all(turn.plugins.flatMap((plugin) => plugin.guardHooks?.() ?? []));
  await store.perform('writeEdits', owner.worktree.root, added.map(reversed), agent.id).finally(() => {
    for (const guard of guards) guard?.release?.();
  });
}

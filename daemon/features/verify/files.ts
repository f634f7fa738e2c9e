// An agent's files as stored trees, so that two moments can be compared.
import { unlessAborted } from '../../../shared/domain/async.ts';
import type { ProtectedStart } from '../../../shared/domain/check.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { isKept, type Worktree } from '../../../shared/domain/workspace.ts';
import { limitsOf } from '../../machine/checkpoints/limits.ts';
import { scanOptions } from '../../machine/checkpoints/scan-options.ts';
import type { Snapshot } from '../../machine/checkpoints/snapshot.ts';
import { snapshotOf } from '../../machine/checkpoints/take-snapshot.ts';
import { findCheckout } from '../../machine/git/checkout.ts';
import type { Turn } from '../../runtime/turn.ts';
import { gitOfTurn } from '../../runtime/workspace.ts';

export type Files = Pick<Snapshot, 'tree' | 'whole' | 'ignored' | 'inner' | 'unreadable' | 'absent'> & {
  gitDir?: string;
};

/** Its own, or the one that a workflow has sent it to work in. */
export function ownWorktreeOf({ agent }: Turn): Worktree | undefined {
  const { id, worktree } = agent.worktreeOwners[0]?.record ?? {};
  return id === (agent.record.worksIn ?? agent.id) && isKept(worktree) ? worktree : undefined;
}

/**
 * In a repository, the files that git sees, and any that the stored tree `tree` has. Elsewhere, those that a checkpoint
 * holds. Only within `store.use`.
 */
export async function filesNow(
  turn: Turn,
  {
    root,
    isRepository,
    submodules,
    tree: since,
  }: Pick<ProtectedStart, 'root' | 'isRepository' | 'submodules'> & { tree?: string },
  signal = turn.signal,
): Promise<Files> {
  const { services, agent, run } = turn;
  services.store.keep(agent.id, 'folder', root);
  if (isRepository) {
    const git = { ...gitOfTurn(turn), signal };
    const worktree = agent.worktreeOwners[0]?.record.worktree;
    const checkout = worktree?.root === root ? worktree : { ...(await findCheckout(git, root)), submodules };
    return { ...(await snapshotOf(services, git, checkout, { since })), gitDir: checkout.commonDir };
  }
  const options = scanOptions(services, run.commandEnv, limitsOf(run.config.checkpoints));
  const checkpoint = await unlessAborted(services.store.perform('checkpoint', root, options), signal);
  if (!checkpoint) throw new AgentdError('refused', `${root} is too large for a checkpoint. Work in a smaller folder`);
  return { tree: checkpoint.tree, whole: checkpoint.tree, ignored: [], inner: [], unreadable: [], absent: [] };
}

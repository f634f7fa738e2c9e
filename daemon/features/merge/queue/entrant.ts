import { inLanes } from '../../../../shared/domain/async.ts';
import { AgentdError } from '../../../../shared/domain/errors.ts';
import type { QueueState, Setback } from '../../../../shared/domain/merge-queue.ts';
import { isRunning } from '../../../../shared/domain/record.ts';
import { type Queue, waitingIn } from '../../../journal/queue.ts';
import { withLocks } from '../../../machine/path-locks.ts';
import type { Turn } from '../../../runtime/turn.ts';
import { gitOfTurn } from '../../../runtime/workspace.ts';
import { listPaths } from '../../checkpoints/plan.ts';
import { AT_ONCE } from '../../checkpoints/rewrite.ts';
import { type LeftBehind, leftBehindBy } from '../../worktrees/left-behind.ts';
import { type Work, workIn } from '../../worktrees/work.ts';
import { hasWorktree, statusOfWork, users, type WorktreeOwner, worktreePath } from '../../worktrees/worktrees.ts';

/** An agent's work, as it was when the queue looked at it. */
export interface Entrant {
  owner: WorktreeOwner;
  work: Work;
  left: LeftBehind;
  /** The paths that its index has as changed and executable. */
  executable: Set<string>;
}

/** With the message of its commit. */
export type Admitted = Entrant & { message: string };

/** A setback, with what the queue keeps only in memory. */
export type Refusal = Setback & {
  /** What its agent is told, if it could put this right. */
  forRepair?: string;
};

export const queueOf = ({ agent }: Turn): QueueState => agent.record.queue as QueueState;

export const rejected = (reason: string): Refusal => ({ kind: 'rejected', reason });

/** What goes wrong with one agent's work, such as a filter that fails on its file, holds up no other. */
export function refusalFor(error: unknown): Refusal {
  if (error instanceof AgentdError) return rejected(error.message);
  throw error;
}

/** Reads all that are waiting, but for those whose repairs are yet to end. */
export async function readWaiting(turn: Turn): Promise<Map<string, Entrant | Refusal>> {
  const journal = turn.agent.history.queue as Queue;
  const ids = waitingIn(journal).filter((id) => !journal.repairing.has(id));
  const read = async (id: string) => {
    await turn.mayProceed();
    return [id, await lockAndRead(turn, id)] as const;
  };
  return new Map(await inLanes(AT_ONCE, ids, read));
}

export function lockAndRead(turn: Turn, id: string): Promise<Entrant | Refusal> {
  const { store, home } = turn.services;
  return withLocks([worktreePath(home, id)], () => store.use(() => readEntrant(turn, id))).catch(refusalFor);
}

/** Only within `store.use`, and under the lock on its worktree. */
export async function readEntrant(turn: Turn, id: string): Promise<Entrant | Refusal> {
  const [{ services, agent }, git] = [turn, gitOfTurn(turn)];
  const owner = services.registry.index.has(id) ? await services.registry.record(id) : undefined;
  if (!owner || !hasWorktree(owner)) return rejected('Its worktree has been merged or removed meanwhile.');
  if (isRunning(owner) || users.has(id)) return rejected('It has been resumed meanwhile. Merge it when it has ended.');
  const status = await statusOfWork(services.registry, owner);
  if (status !== 'completed' && id !== queueOf(turn).source)
    return rejected(`It has been resumed meanwhile, and did not complete (${status}).`);
  // Without the list of files that tools wrote, what git ignores stays out of the commit, and is saved like a by-product.
  const work = await workIn(services, git, { ...owner, changedFiles: [] });
  services.store.keep(agent.id, 'tree', work.tree);
  const left = await leftBehindBy(services.registry, git, owner, work);
  if (left.isPartial) {
    const inner = work.inner.length > 0 ? [`It has work in other repositories: ${listPaths(work.inner)}.`] : [];
    const advice = 'To take the rest, merge it without --commit.';
    return rejected(['A commit could hold only a part of its work.', ...inner, ...left.warnings, advice].join(' '));
  }
  const executable = new Set(work.staged.flatMap(({ path, isExecutable }) => (isExecutable ? path : [])));
  return { owner, work, left, executable };
}

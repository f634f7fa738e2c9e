// Putting a worker to work for a turn.
import { messageOf } from '../../shared/domain/errors.ts';
import { failed, type Outcome } from '../../shared/domain/record.ts';
import { checkBuild } from '../../shared/node/build.ts';
import type { DaemonLink, Job } from '../../shared/protocol/link.ts';
import { watchMemory } from './memory.ts';
import type { Turn } from './turn.ts';

export const workerCrashed = (error: unknown): Outcome => failed('crash', `It crashed: ${messageOf(error)}.`);

/** Starts the worker that is attached to the turn. If it crashes or outgrows the memory limit, the turn fails. */
export function startWorker(turn: Turn, loop: Job['loop']): void {
  const { cwd } = turn.agent.record;
  const env = Object.assign({}, turn.run.secrets.commandEnv, ...turn.plugins.map(({ variables }) => variables));
  const job = { cwd, env: { ...env, PWD: cwd }, mark: turn.scope.mark, loop };
  turn.lease?.peer.request('run', job).catch((error) => turn.stop(workerCrashed(error)));
  watchMemory(turn);
}

/**
 * For a node that has no model: a worker that only serves `runCommand`. Call it once the plugins have entered, and end it
 * with `turn.processes.end`. Its worker is sound there unless a command is still running.
 */
export async function attachIdleWorker(turn: Turn): Promise<void> {
  checkBuild();
  const worker = await turn.services.hosts[turn.agent.record.isolation].acquire(turn.signal, turn);
  const refuse = () => {
    throw new Error('this turn has no conversation');
  };
  turn.attach(worker, {
    open: refuse,
    step: refuse,
    beginCall: refuse,
    endCall: refuse,
    finish: refuse,
    commandEnded: refuse,
    group: (group) => trackGroup(turn, group),
  });
  startWorker(turn, null);
}

/** A worker says that a command's process group has begun or ended. */
export async function trackGroup(turn: Turn, { id, alive, taskId }: Parameters<DaemonLink['group']>[0]): Promise<void> {
  if (taskId) (turn.scope.tasks ??= new Map()).set(id, taskId);
  else turn.scope.tasks?.delete(id);
  if (alive) await turn.addGroup(id);
  else turn.processes.groups.delete(id);
}

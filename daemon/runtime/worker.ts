// Putting a worker to work for a turn.
import { messageOf } from '../../shared/domain/errors.ts';
import { failed, type Outcome } from '../../shared/domain/record.ts';
import { checkBuild } from '../../shared/node/build.ts';
import type { DaemonLink, Job } from '../../shared/protocol/link.ts';
import { gateOf } from './call-gate.ts';
import { watchMemory } from './memory.ts';
import type { Turn } from './turn.ts';

export const workerCrashed = (error: unknown): Outcome => failed('crash', `It crashed: ${messageOf(error)}.`);

/** What every command of a turn gets, once its plugins have entered. */
export const commandEnvOf = ({ run, plugins, agent }: Turn): Record<string, string> =>
  Object.assign({}, run.secrets.commandEnv, ...plugins.map(({ variables }) => variables), { PWD: agent.record.cwd });

/** Starts the worker that is attached to the turn. If it crashes or outgrows the memory limit, the turn fails. */
export function startWorker(turn: Turn, loop: Job['loop']): void {
  const job = { cwd: turn.agent.record.cwd, env: commandEnvOf(turn), mark: turn.scope.mark, loop };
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
    output: ({ text }) => gateOf(turn).takeOutput(text),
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

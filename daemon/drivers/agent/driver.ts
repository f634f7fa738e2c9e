import { once } from 'node:events';
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import { type AgentRecord, failed } from '../../../shared/domain/record.ts';
import { unlessAborted } from '../../../shared/domain/unless-aborted.ts';
import type { Job } from '../../../shared/protocol/link.ts';
import { enterWorktree, leaveWorktree } from '../../features/worktrees/plugin.ts';
import { Lease } from '../../machine/hosts/lease.ts';
import { localProcesses } from '../../machine/local-processes.ts';
import { supervise } from '../../runtime/supervise.ts';
import type { Turn } from '../../runtime/turn.ts';
import { isReadByModel, notesOnCommands } from './ending.ts';
import { watchMemory } from './memory.ts';
import { serveLink } from './serve-worker.ts';
import { toolboxOf } from './toolbox.ts';

/** A turn from end to end: find it a worker, wait for the first cause of its end, and leave nothing behind. */
export const runTurn = (turn: Turn): Promise<AgentRecord> =>
  supervise(turn, async () => {
    const isWorkerSound = await work(turn);
    const notes = await notesOnCommands(turn);
    const children = turn.children.map((child) => child.done.catch(() => {}));
    const ending = turn.processes.end({ isWorkerSound, hasRunCommands: turn.hasRunCommands }, turn.forced);
    await Promise.all([ending, turn.hooks?.gone(), ...children]);
    await leaveWorktree(turn);
    return notes;
  });

/** Resolves once the turn is stopped, to whether its worker got there by itself. */
async function work(turn: Turn): Promise<boolean> {
  let hasFinished = false;
  try {
    await turn.heldUp(
      'queued',
      null,
      dispatch(turn, () => (hasFinished = true)),
    );
  } catch (error) {
    if (!turn.signal.aborted) {
      await leaveWorktree(turn);
      throw rollBack(turn, error);
    }
  }
  if (turn.signal.aborted) return false;
  turn.lease?.peer
    .request('run', jobOf(turn))
    .catch((error) => turn.stop(failed('crash', `It crashed: ${messageOf(error)}.`)));
  watchMemory(turn);
  await once(turn.signal, 'abort');
  return hasFinished;
}

async function dispatch(turn: Turn, onFinished: () => void): Promise<void> {
  const { record } = turn.agent;
  await turn.seat?.take(record.swarmId ? 'swarm' : 'single');
  await enterWorktree(turn);
  await turn.hooks?.begin();
  const toolbox = await unlessAborted(toolboxOf(turn), turn.signal);
  const worker = await turn.services.hosts[record.isolation].acquire(turn.signal, turn);
  turn.lease = new Lease(worker, turn.scope.mark.value, serveLink(turn, toolbox, onFinished));
  turn.processes = worker.processes ?? localProcesses(turn.scope, turn.lease);
}

/** As if it had never been asked: a new agent is deleted, and an old one is idle. */
function rollBack(turn: Turn, cause: unknown): AgentdError {
  const { agent, services } = turn;
  const message = `${agent.id} could not be started: ${messageOf(cause).replace(/\.$/, '')}. Nothing was spent; \`agentd doctor\` checks the set-up.`;
  services.log.error({ id: agent.id, err: cause }, 'dispatch failed');
  turn.stop(failed('crash', message));
  agent.write({ type: 'turn.rolled_back' });
  if (agent.history.turn.number === 1) services.registry.discard(agent.record);
  return new AgentdError('unavailable', message);
}

function jobOf({ agent, setting, scope }: Turn): Job {
  const { options, messages, type, firstRequest } = agent.history;
  const { limits } = setting.config;
  const isNew = messages.length === 0 || firstRequest === null;
  return {
    cwd: agent.record.cwd,
    env: { ...setting.commandEnv, PWD: agent.record.cwd },
    mark: scope.mark,
    opening: isNew ? { wantsGitContext: type.name === 'explore' } : null,
    maxSteps: options.maxSteps ?? limits.maxSteps,
    summaryMinChars: isReadByModel(agent) ? limits.summaryMinChars : 0,
    schema: options.schema,
  };
}

import { once } from 'node:events';
import { AgentdError, messageOf } from '../../shared/domain/errors.ts';
import { type AgentRecord, failed, type Outcome } from '../../shared/domain/record.ts';
import { sweep } from '../../shared/node/processes/sweep.ts';
import type { Job } from '../../shared/protocol/link.ts';
import { describeStorageError } from '../store/storage-error.ts';
import { endTurn, notesOnCommands } from './ending.ts';
import { GRACE_MS, Lease } from './lease.ts';
import { serveLink } from './link.ts';
import { watchMemory } from './memory.ts';
import { pauseTurn } from './pause.ts';
import type { Turn } from './turn.ts';

/** A turn from end to end: find it a worker, wait for the first cause of its end, and leave nothing behind. */
export async function runTurn(turn: Turn): Promise<AgentRecord> {
  const { agent, services } = turn;
  const onUnsaved = (error: unknown) => turn.stop(failed('storage', describeStorageError(error)));
  services.turns.set(agent.id, turn);
  agent.on('unsaved', onUnsaved);
  followParent(turn);
  services.log.info({ id: agent.id, type: agent.record.type, parent: agent.record.parentId }, 'turn started');
  try {
    const isWorkerSound = await work(turn);
    const notes = notesOnCommands(turn);
    await Promise.all([endProcesses(turn, isWorkerSound), ...turn.children.map((child) => child.done.catch(() => {}))]);
    await endTurn(
      services.registry,
      agent,
      turn.signal.reason as Outcome,
      notes,
      turn.setting.config.limits.summaryMaxChars,
    );
    services.log.info({ id: agent.id, status: agent.record.status, reason: agent.record.reason }, 'turn ended');
    return agent.record;
  } finally {
    agent.off('unsaved', onUnsaved);
    turn.seat.leave();
    // Someone who heard of the end may have resumed it already.
    if (services.turns.get(agent.id) === turn) services.turns.delete(agent.id);
    void services.registry.release(agent);
  }
}

/** A child that starts while its parent is being stopped or is paused shares that fate. */
function followParent(turn: Turn): void {
  const parent = turn.services.turns.get(turn.agent.record.parentId ?? '');
  if (parent?.signal.aborted) parent.stop(parent.signal.reason as Outcome);
  else if (parent?.pause) void pauseTurn(turn);
}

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
    if (!turn.signal.aborted) throw rollBack(turn, error);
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
  await turn.seat.take(record.swarmId ? 'swarm' : 'single');
  const worker = await turn.services.hosts[record.isolation].acquire(turn.signal);
  turn.lease = new Lease(worker, turn.scope.mark.value, serveLink(turn, onFinished));
}

/** As if it had never been asked: a new agent is deleted, and an old one is idle. */
function rollBack(turn: Turn, cause: unknown): AgentdError {
  const { agent, services } = turn;
  const message = `${agent.id} could not be started: ${messageOf(cause)}. Nothing was spent; \`agentd doctor\` checks the set-up.`;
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
    cwd: options.cwd,
    env: { ...setting.commandEnv, PWD: options.cwd },
    mark: scope.mark,
    opening: isNew ? { wantsGitContext: type.name === 'explore' } : null,
    maxSteps: options.maxSteps ?? limits.maxSteps,
    summaryMinChars: isReadByModel(agent) ? limits.summaryMinChars : 0,
  };
}

/** A person who resumes a child reads its answer, and needs no floor under it. */
const isReadByModel = ({ id, parent }: Turn['agent']): boolean => (parent?.history.tasks.get(id)?.step ?? -1) >= 0;

async function endProcesses(turn: Turn, isWorkerSound: boolean): Promise<void> {
  const { lease, scope, forced } = turn;
  if (!lease) return;
  if (isWorkerSound) {
    if (turn.hasRunCommands) await sweep(scope, { graceMs: GRACE_MS, force: forced });
    return lease.giveBack(forced);
  }
  await Promise.all([lease.terminate(forced), sweep(scope, { graceMs: GRACE_MS, force: forced })]);
  // The worker may have started one more command as it ended.
  await sweep(scope, { graceMs: 0 });
}

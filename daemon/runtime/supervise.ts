// The two ways in which a turn ends: under its driver, or at the next start of a daemon that died.
import { AgentdError, messageOf } from '../../shared/domain/errors.ts';
import { type AgentRecord, failed, isRunning, type Outcome } from '../../shared/domain/record.ts';
import type { Agent } from '../journal/agent.ts';
import { describeStorageError } from '../journal/full-disk.ts';
import { driverOf, type Services, type Turn } from './turn.ts';
import { explainCrash } from './upgrade.ts';
import { distrustWritablePlaces } from './workspace.ts';

export const INTERRUPTED = failed('interrupted', 'The daemon stopped while it was running.');

/** Has the node's driver run a turn, and records how it ended. */
export async function supervise(turn: Turn): Promise<AgentRecord> {
  const { agent, services, run } = turn;
  const onUnsaved = (error: unknown) => turn.stop(failed('storage', describeStorageError(error)));
  services.turns.set(agent.id, turn);
  agent.on('unsaved', onUnsaved);
  followParent(turn);
  try {
    distrustWritablePlaces(turn);
  } catch (error) {
    onUnsaved(error);
  }
  services.log.info({ id: agent.id, type: agent.record.type, parent: agent.record.parentId }, 'turn started');
  try {
    const result = await driverOf(services, agent).run(turn);
    const notes = [...turn.notes.all, ...(turn.top === turn ? run.notes : [])];
    agent.write({ type: 'turn.ended', outcome: explainCrash(turn.outcome as Outcome), result, notes });
    tellSwarm(agent);
    services.log.info({ id: agent.id, status: agent.record.status, reason: agent.record.reason }, 'turn ended');
    for (const plugin of turn.plugins.toReversed()) plugin.afterEnd?.();
    return agent.record;
  } finally {
    agent.off('unsaved', onUnsaved);
    turn.leaveSlot();
    // Someone who heard of the end may have resumed it already.
    if (services.turns.get(agent.id) === turn) services.turns.delete(agent.id);
    void services.registry.release(agent);
  }
}

/** A swarm records the ends of the turns that it runs. One that a person or another swarm has run counts too. */
function tellSwarm({ parent: swarm, record: { id, index, status } }: Agent): void {
  if (!swarm || index === undefined || swarm.history.roster.ids.get(index) !== id) return;
  const was = swarm.history.roster.states.get(index);
  const isInHand = was === 'running' || (was === undefined && isRunning(swarm.record));
  if (!isInHand && was !== status && (status === 'completed' || status === 'failed' || status === 'killed'))
    swarm.write({ type: 'member.revised', index, status, was });
}

/** A child that starts while its parent is being stopped or is paused shares that fate. */
function followParent(turn: Turn): void {
  const [, parent] = turn.lineage;
  if (parent?.outcome) parent.stop(parent.outcome);
  else if (parent?.paused) void turn.pause();
}

/** For a driver whose turn is stopped: ends its processes, waits for its children, and has the plugins leave. */
export async function windDown(turn: Turn, isWorkerSound: boolean): Promise<void> {
  const ending = turn.processes.end({ isWorkerSound, hasRunCommands: turn.hasRunCommands }, turn.forced);
  await Promise.all([ending, Promise.allSettled(turn.children.map((child) => child.done))]);
  for (const plugin of turn.plugins.toReversed()) await plugin.leave?.();
}

/** For the driver of a node that has no model: stops the turn with the outcome of its work, unless it is stopped already. */
export async function endWith(turn: Turn, outcome: Outcome): Promise<void> {
  // Work that ends by itself leaves no command running.
  const isWorkerSound = !turn.signal.aborted;
  turn.stop(outcome);
  await windDown(turn, isWorkerSound);
}

/** For a driver to throw. It is as if the turn had never been asked for: a new node is deleted, and an old one is idle. */
export async function rollBack(turn: Turn, cause: unknown): Promise<AgentdError> {
  const { agent, services } = turn;
  const message = `${agent.id} could not be started: ${messageOf(cause).replace(/\.$/, '')}. Nothing was spent; \`agentd doctor\` checks the set-up.`;
  services.log.error({ id: agent.id, err: cause }, 'dispatch failed');
  turn.stop(failed('crash', message));
  for (const plugin of turn.plugins.toReversed()) await plugin.leave?.();
  agent.write({ type: 'turn.rolled_back' });
  if (agent.history.turn.number === 1) services.registry.discard(agent.record);
  return new AgentdError('unavailable', message);
}

/** Ends, as interrupted, whatever the last daemon left running. Nothing starts again by itself. */
export async function recover(services: Services): Promise<void> {
  const { registry, log } = services;
  const marked = new Set(await registry.index.markedRunning());

  async function recoverId(id: string): Promise<void> {
    if (!marked.delete(id)) return;
    try {
      await registry.use(id, recoverNode);
    } catch (error) {
      log.warn({ id, err: error }, 'could not recover an agent');
      registry.postpone(id);
    }
  }

  async function recoverNode(node: Agent): Promise<void> {
    // Children first, so that their parent's open calls are answered with how they ended.
    for (const id of node.childIds) await recoverId(id);
    node.restoreDerived();
    if (!isRunning(node.record)) return;
    const result = await driverOf(services, node).recover(services, node, INTERRUPTED);
    node.write({ type: 'turn.ended', outcome: INTERRUPTED, result, notes: [] });
    tellSwarm(node);
    log.info({ id: node.id }, 'marked as interrupted');
  }

  registry.recoverWith(recoverNode);
  for (const id of marked) await recoverId(id);
}

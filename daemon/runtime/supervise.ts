import { type AgentRecord, failed, type Outcome } from '../../shared/domain/record.ts';
import { endTurn } from '../drivers/agent/ending.ts';
import { describeStorageError } from '../journal/storage-error.ts';
import { roomOf } from './context-window.ts';
import { pauseTurn } from './pause.ts';
import type { Turn } from './turn.ts';

/** Keeps a turn in the daemon's books around `work`, which resolves to its notes once it is stopped and all of it is gone. */
export async function supervise(turn: Turn, work: () => Promise<string[]>): Promise<AgentRecord> {
  const { agent, services, setting } = turn;
  const onUnsaved = (error: unknown) => turn.stop(failed('storage', describeStorageError(error)));
  services.turns.set(agent.id, turn);
  agent.on('unsaved', onUnsaved);
  followParent(turn);
  services.log.info({ id: agent.id, type: agent.record.type, parent: agent.record.parentId }, 'turn started');
  try {
    const notes = [...(await work()), ...turn.notes, ...(turn.lineage.length === 1 ? setting.notes : [])];
    await endTurn(services.registry, agent, turn.signal.reason as Outcome, notes, {
      resultChars: setting.config.limits.summaryMaxChars,
      totalChars: turn.lease ? roomOf(turn) : 0,
    });
    services.log.info({ id: agent.id, status: agent.record.status, reason: agent.record.reason }, 'turn ended');
    turn.hooks?.afterEnd();
    return agent.record;
  } finally {
    agent.off('unsaved', onUnsaved);
    turn.seat?.leave();
    // Someone who heard of the end may have resumed it already.
    if (services.turns.get(agent.id) === turn) services.turns.delete(agent.id);
    void services.registry.release(agent);
  }
}

/** A child that starts while its parent is being stopped or is paused shares that fate. */
function followParent(turn: Turn): void {
  const [, parent] = turn.lineage;
  if (parent?.signal.aborted) parent.stop(parent.signal.reason as Outcome);
  else if (parent?.pause) void pauseTurn(turn);
}

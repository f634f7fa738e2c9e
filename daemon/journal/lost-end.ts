import { isDeepStrictEqual } from 'node:util';
import type { EventOf } from '../../shared/domain/events.ts';
import type { AgentRecord, Outcome } from '../../shared/domain/record.ts';
import type { Agent } from './agent.ts';
import { readRecord } from './agent-files.ts';
import { openCalls } from './history.ts';

/** The end of a turn that the journal has lost, as the saved record tells it. Undefined if more than that was lost. */
export function lostEndOf({ record, history }: Agent): Omit<EventOf<'turn.ended'>, 'seq'> | undefined {
  const saved = readRecord(record.dir);
  if (!saved?.endedAt || saved.startedAt !== record.startedAt || saved.steps !== record.steps) return undefined;
  if (openCalls(history.messages).length > 0 || !isDeepStrictEqual(saved.members, record.members)) return undefined;
  return { type: 'turn.ended', at: saved.endedAt, outcome: outcomeOf(saved), result: saved.result, notes: saved.notes };
}

const outcomeOf = ({ status, reason, error, data }: AgentRecord): Outcome =>
  (status === 'completed' ? { status, data } : { status, reason, error }) as Outcome;

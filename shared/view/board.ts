import type { AgentEvent } from '../domain/events.ts';
import { applyEvent } from '../domain/lifecycle.ts';
import { type AgentRecord, isRunning } from '../domain/record.ts';
import { tail } from '../domain/truncate.ts';

const DRAFT_CHARS = 60;

/** What a watcher knows of each agent, by id. */
export type Board = Map<string, Watched>;

export interface Watched {
  record: AgentRecord;
  /** The end of the reply that is streaming in. */
  draft: string;
}

/** Folds an event into the board. Until an agent's snapshot has come, its events mean nothing. */
export function updateBoard(board: Board, agentId: string, event: AgentEvent): void {
  const known = board.get(agentId);
  if (event.type === 'snapshot') board.set(agentId, { record: event.record, draft: '' });
  else if (event.type === 'removed') board.delete(agentId);
  else if (known)
    board.set(agentId, { record: applyEvent(known.record, event), draft: draftAfter(known.draft, event) });
}

/** For when events were missed: whatever still runs is about to be announced again. */
export function forgetRunning(board: Board): void {
  for (const [id, { record }] of board) if (isRunning(record)) board.delete(id);
}

/** An agent, then its swarm or parent, and so on up. */
export function lineage(board: Board, record: AgentRecord): AgentRecord[] {
  const above = (board.get(record.swarmId ?? '') ?? board.get(record.parentId ?? ''))?.record;
  return above ? [record, ...lineage(board, above)] : [record];
}

function draftAfter(draft: string, event: AgentEvent): string {
  if (event.type === 'delta') return tail(draft + event.text, DRAFT_CHARS);
  return ['retry', 'message.assistant', 'turn.ended'].includes(event.type) ? '' : draft;
}

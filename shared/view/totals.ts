import { isRunning } from '../domain/record.ts';
import { isSwarm } from '../domain/swarm.ts';
import type { Board } from './board.ts';

/** Counts agents. A swarm is none, and one that is queued does not count as running. */
export function countAgents(board: Board) {
  const counts = { running: 0, queued: 0, ended: 0, requests: 0 };
  for (const { record } of board.values()) {
    if (isSwarm(record)) continue;
    counts[!isRunning(record) ? 'ended' : record.activity === 'queued' ? 'queued' : 'running']++;
    counts.requests += record.requests.length;
  }
  return counts;
}

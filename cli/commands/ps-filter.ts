// Which records the options of `ps` ask for.
import { resolve } from 'node:path';
import { AgentdError } from '../../shared/domain/errors.ts';
import { type AgentRecord, isRunning } from '../../shared/domain/record.ts';
import { isInside, resolved } from '../../shared/node/paths.ts';
import { folderOf, lastActive, marksOf } from '../../shared/view/work-state.ts';

const STATES = ['running', 'completed', 'failed', 'killed', 'idle', 'unmerged', 'unverified'];

export interface Filters {
  folder?: string;
  status?: string;
  /** In milliseconds before now. */
  since?: number;
  before?: number;
}

export const hasFilter = ({ folder, status, since, before }: Filters): boolean =>
  [folder, status, since, before].some((value) => value !== undefined);

/** `list` is read once, and only where a record alone does not tell. */
export async function matcherOf(
  { folder, status, since = Infinity, before = 0 }: Filters,
  list: () => AsyncIterable<AgentRecord>,
): Promise<(record: AgentRecord) => boolean> {
  const wanted = status?.split(',').map((word) => word.trim());
  const unknown = wanted?.find((word) => !STATES.includes(word));
  if (unknown !== undefined)
    throw new AgentdError('usage', `--status has no "${unknown}". Give one or more of ${STATES.join(',')}.`);

  const place = folder === undefined ? undefined : resolved(resolve(folder));
  /** A subagent may work in its parent's worktree, so it goes by its session's folder. */
  const sessionsHere = new Set<string>();
  /** A swarm is merged as one, so it is found by its members. */
  const swarmsUnmerged = new Set<string | null>();
  if (place || wanted?.includes('unmerged')) {
    for await (const record of list()) {
      if (place && record.id === record.sessionId && isInside(place, resolved(folderOf(record))))
        sessionsHere.add(record.id);
      if (marksOf(record).includes('unmerged')) swarmsUnmerged.add(record.swarmId);
    }
  }

  const now = Date.now();
  return (record) => {
    const age = Math.max(0, now - lastActive(record, now));
    const states = [isRunning(record) ? 'running' : record.status, ...marksOf(record)];
    if (swarmsUnmerged.has(record.id)) states.push('unmerged');
    return (
      age <= since &&
      age >= before &&
      (!place || sessionsHere.has(record.sessionId)) &&
      (!wanted || states.some((state) => wanted.includes(state)))
    );
  };
}

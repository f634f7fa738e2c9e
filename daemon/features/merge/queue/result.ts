import { AgentdError } from '../../../../shared/domain/errors.ts';
import type { MergeResult } from '../../../../shared/domain/workspace.ts';
import type { Agent } from '../../../journal/agent.ts';
import { joinLeftovers } from '../shares.ts';

export function resultOf({ id, history: { queue } }: Agent): MergeResult {
  if (!queue) throw new AgentdError('usage', `${id} is no merge queue. The id of one begins with m.`);
  const entries = [...queue.entries].map(([id, verdict]) => ({ id, ...(verdict ?? { kind: 'queued' as const }) }));
  const landed = entries.filter((entry) => entry.kind === 'landed');
  return {
    merged: landed.map(({ id }) => id),
    files: [...new Set(landed.flatMap(({ files }) => files))].sort(),
    commits: landed.flatMap(({ id, commit }) => (commit ? { id, commit } : [])),
    conflicts: entries.filter((entry) => entry.kind === 'conflict').map(({ kind, ...conflict }) => conflict),
    rejected: entries.filter((entry) => entry.kind === 'rejected').map(({ kind, ...rejection }) => rejection),
    ...joinLeftovers(landed),
    skipped: [...queue.skipped, ...entries.flatMap(({ id, kind }) => (kind === 'queued' ? { id, status: kind } : []))],
  };
}

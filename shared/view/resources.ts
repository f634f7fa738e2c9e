import type { ResourceUse } from '../protocol/api.ts';
import { type Board, lineage } from './board.ts';

export type Uses = Map<string, ResourceUse>;

/** Each agent's use with that of its descendants, as its tokens are counted. */
export function treeUses(board: Board, own: Record<string, ResourceUse>): Uses {
  const uses: Uses = new Map();
  for (const [id, use] of Object.entries(own)) {
    const record = board.get(id)?.record;
    for (const one of record ? lineage(board, record) : []) uses.set(one.id, addUse(use, uses.get(one.id)));
  }
  return uses;
}

export const addUse = (a: ResourceUse, b: ResourceUse | undefined): ResourceUse => ({
  cpuPercent: a.cpuPercent + (b?.cpuPercent ?? 0),
  memoryBytes: a.memoryBytes + (b?.memoryBytes ?? 0),
  processes: a.processes + (b?.processes ?? 0),
});

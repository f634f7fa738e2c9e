import { type AgentRecord, isRunning } from '../../../shared/domain/record.ts';
import type { AgentMap } from '../../../shared/view/agents.ts';
import { matchesFilter, treeRows } from '../../../shared/view/tree.ts';

export interface Row {
  record: AgentRecord;
  depth: number;
  hasChildren: boolean;
}

/** Every agent below its parent. Runs that go on come first, then the newest. */
export function rowsOf(agents: AgentMap): Row[] {
  const runs: Row[][] = [];
  for (const { record, branch, hasChildren } of treeRows([...agents.values()])) {
    if (!branch) runs.push([]);
    runs.at(-1)?.push({ record, depth: branch.length / 2, hasChildren });
  }
  const rank = ([root]: Row[]) => Number(!root || !isRunning(root.record));
  return runs
    .reverse()
    .sort((a, b) => rank(a) - rank(b))
    .flat();
}

/** An agent and its descendants, with depths from it. */
export function subtreeOf(rows: Row[], id: string): Row[] {
  const first = rows.findIndex(({ record }) => record.id === id);
  const depth = rows[first]?.depth;
  if (depth === undefined) return [];
  const end = rows.findIndex((row, index) => index > first && row.depth <= depth);
  return rows.slice(first, end < 0 ? undefined : end).map((row) => ({ ...row, depth: row.depth - depth }));
}

export function unfolded(rows: Row[], folded: Set<string>): Row[] {
  let foldedAt = Infinity;
  return rows.filter(({ record, depth }) => {
    if (depth > foldedAt) return false;
    foldedAt = folded.has(record.id) ? depth : Infinity;
    return true;
  });
}

/** Those that hold every word, as a flat list. */
export function matching(rows: Row[], query: string): Row[] {
  return rows.flatMap(({ record }) => (matchesFilter(record, query) ? [{ record, depth: 0, hasChildren: false }] : []));
}

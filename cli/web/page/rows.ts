import { type AgentRecord, isRunning } from '../../../shared/domain/record.ts';
import type { Board } from '../../../shared/view/board.ts';
import { hasWords, wordsOf } from '../../../shared/view/filter.ts';
import { treeRows } from '../../../shared/view/tree.ts';

export interface Row {
  record: AgentRecord;
  depth: number;
  hasChildren: boolean;
}

/** Every agent below its parent. Runs that go on come first, then the newest. */
export function rowsOf(board: Board): Row[] {
  const tree = treeRows([...board.values()].map(({ record }) => record));
  const runs: Row[][] = [];
  for (const [place, { record, branch }] of tree.entries()) {
    if (!branch) runs.push([]);
    const hasChildren = (tree[place + 1]?.branch.length ?? 0) > branch.length;
    runs.at(-1)?.push({ record, depth: branch.length / 2, hasChildren });
  }
  const rank = ([root]: Row[]) => Number(!root || !isRunning(root.record));
  return runs
    .reverse()
    .sort((a, b) => rank(a) - rank(b))
    .flat();
}

/** An agent and its descendants, with depths from it. */
export function familyOf(rows: Row[], id: string): Row[] {
  const first = rows.findIndex(({ record }) => record.id === id);
  const depth = rows[first]?.depth;
  if (depth === undefined) return [];
  const end = rows.findIndex((row, place) => place > first && row.depth <= depth);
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
  const words = wordsOf(query);
  return rows.flatMap(({ record }) => (hasWords(record, words) ? [{ record, depth: 0, hasChildren: false }] : []));
}

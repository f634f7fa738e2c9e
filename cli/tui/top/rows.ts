// Which agents the tree shows, and in what order.
import { type AgentRecord, isRunning } from '../../../shared/domain/record.ts';
import { totalTokens } from '../../../shared/domain/usage.ts';
import { type Board, lineage } from '../../../shared/view/board.ts';
import { hasWords, wordsOf } from '../../../shared/view/filter.ts';
import type { Uses } from '../../../shared/view/resources.ts';
import { type TreeRow, treeRows } from '../../../shared/view/tree.ts';

/** An agent that has ended stays this long, so that its end can be seen. */
const LINGER_MS = 10_000;

export const ORDERS = ['age', 'CPU', 'memory', 'tokens'] as const;

export interface TreeState {
  selected: string | null;
  folded: Set<string>;
  filter: string;
  showsEnded: boolean;
  order: (typeof ORDERS)[number];
}

export interface Row extends TreeRow {
  hasChildren: boolean;
  /** How many rows are folded into it. */
  hidden: number;
  /** False for an ancestor that is only there for what the filter found. */
  isMatch: boolean;
}

export function rowsOf(board: Board, state: TreeState, uses: Uses, now: number): Row[] {
  const words = wordsOf(state.filter);
  const matches = new Set<AgentRecord>();
  const kept = new Set<AgentRecord>();
  for (const { record } of board.values()) {
    if ((state.showsEnded || isCurrent(record, now)) && hasWords(record, words)) matches.add(record);
    else if (record.id !== state.selected) continue;
    for (const one of lineage(board, record)) kept.add(one);
  }

  const weight = weigher(state.order, uses);
  const tree = treeRows([...kept], (a, b) => weight(b) - weight(a));
  const rows: Row[] = [];
  let folding: Row | undefined;
  for (const [place, { record, branch }] of tree.entries()) {
    if (folding && branch.length > folding.branch.length) {
      folding.hidden++;
      continue;
    }
    const hasChildren = (tree[place + 1]?.branch.length ?? 0) > branch.length;
    const row = { record, branch, hasChildren, hidden: 0, isMatch: matches.has(record) };
    folding = words.length === 0 && state.folded.has(record.id) ? row : undefined;
    rows.push(row);
  }
  return rows;
}

/** Members that complete would flood the screen, and their swarm counts them. */
function isCurrent(record: AgentRecord, now: number): boolean {
  if (isRunning(record)) return true;
  const isCounted = record.swarmId !== null && record.status === 'completed';
  return !isCounted && record.endedAt !== null && now - Date.parse(record.endedAt) < LINGER_MS;
}

const weigher = (order: TreeState['order'], uses: Uses): ((record: AgentRecord) => number) =>
  ({
    age: () => 0,
    CPU: ({ id }: AgentRecord) => uses.get(id)?.cpuPercent ?? -1,
    memory: ({ id }: AgentRecord) => uses.get(id)?.memoryBytes ?? -1,
    tokens: ({ treeUsage }: AgentRecord) => totalTokens(treeUsage),
  })[order];

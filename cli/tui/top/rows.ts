// Which agents the tree shows, and in what order.
import { type AgentRecord, isRunning } from '../../../shared/domain/record.ts';
import { totalTokens } from '../../../shared/domain/usage.ts';
import type { AgentMap, Uses } from '../../../shared/view/agents.ts';
import { matchesFilter, type TreeRow, treeRows } from '../../../shared/view/tree.ts';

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
  /** How many rows are folded into it. */
  hidden: number;
  /** False for an ancestor that is only there for what the filter found. */
  isMatch: boolean;
}

export function rowsOf(agents: AgentMap, state: TreeState, uses: Uses, now: number): Row[] {
  const matches = new Set<AgentRecord>();
  const kept = new Set<AgentRecord>();
  for (const record of agents.values()) {
    if ((state.showsEnded || isCurrent(record, now)) && matchesFilter(record, state.filter)) matches.add(record);
    else if (record.id !== state.selected) continue;
    for (const one of agents.lineage(record)) kept.add(one);
  }

  const weight = weigher(state.order, uses);
  const tree = treeRows([...kept], (a, b) => weight(b) - weight(a));
  const rows: Row[] = [];
  let folding: Row | undefined;
  for (const { record, branch, hasChildren } of tree) {
    if (folding && branch.length > folding.branch.length) {
      folding.hidden++;
      continue;
    }
    const row = { record, branch, hasChildren, hidden: 0, isMatch: matches.has(record) };
    folding = !state.filter.trim() && state.folded.has(record.id) ? row : undefined;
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

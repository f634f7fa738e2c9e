// Which agents the tree shows, and in what order.
import { type AgentRecord, isRunning } from '../../../shared/domain/record.ts';
import { totalTokens } from '../../../shared/domain/usage.ts';
import type { ResourceUse } from '../../../shared/protocol/api.ts';
import type { Board } from '../../../shared/view/board.ts';
import { taskOf } from '../../../shared/view/swarm.ts';
import { type TreeRow, treeRows, typeLabel } from '../../../shared/view/tree.ts';

/** An agent that has ended stays this long, so that its end can be seen. */
const LINGER_MS = 10_000;

export const ORDERS = ['age', 'CPU', 'memory', 'tokens'] as const;

export interface Choice {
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

export type Uses = Map<string, ResourceUse>;

export function rowsOf(board: Board, choice: Choice, uses: Uses, now: number): Row[] {
  const words = choice.filter.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = new Set<AgentRecord>();
  const kept = new Set<AgentRecord>();
  for (const { record } of board.values()) {
    if ((choice.showsEnded || isCurrent(record, now)) && hasWords(record, words)) matches.add(record);
    else if (record.id !== choice.selected) continue;
    for (const one of lineage(board, record)) kept.add(one);
  }

  const weight = weigher(choice.order, uses);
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
    folding = words.length === 0 && choice.folded.has(record.id) ? row : undefined;
    rows.push(row);
  }
  return rows;
}

/** An agent, then its swarm or parent, and so on up. */
export function lineage(board: Board, record: AgentRecord): AgentRecord[] {
  const above = (board.get(record.swarmId ?? '') ?? board.get(record.parentId ?? ''))?.record;
  return above ? [record, ...lineage(board, above)] : [record];
}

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

/** Members that complete would flood the screen, and their swarm counts them. */
function isCurrent(record: AgentRecord, now: number): boolean {
  if (isRunning(record)) return true;
  const isCounted = record.swarmId !== null && record.status === 'completed';
  return !isCounted && record.endedAt !== null && now - Date.parse(record.endedAt) < LINGER_MS;
}

function hasWords(record: AgentRecord, words: string[]): boolean {
  if (words.length === 0) return true;
  const { id, model, status, reason, activity, detail } = record;
  const text = [id, typeLabel(record), model, status, reason, activity, detail, taskOf(record)].join(' ').toLowerCase();
  return words.every((word) => text.includes(word));
}

const weigher = (order: Choice['order'], uses: Uses): ((record: AgentRecord) => number) =>
  ({
    age: () => 0,
    CPU: ({ id }: AgentRecord) => uses.get(id)?.cpuPercent ?? -1,
    memory: ({ id }: AgentRecord) => uses.get(id)?.memoryBytes ?? -1,
    tokens: ({ treeUsage }: AgentRecord) => totalTokens(treeUsage),
  })[order];

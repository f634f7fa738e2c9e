import { type AgentRecord, isRunning } from '../domain/record.ts';
import { isSwarm } from '../domain/swarm.ts';
import { oneLine } from '../domain/truncate.ts';
import { totalTokens } from '../domain/usage.ts';
import { formatCost, formatCount } from './numbers.ts';
import { statusLabel, turnTime } from './status.ts';
import { memberTally, taskOf } from './swarm.ts';
import { dim, type Line, type Span } from './text.ts';

const TASK_CHARS = 48;
const DETAIL_CHARS = 120;

export interface TreeRow {
  record: AgentRecord;
  /** The lines that lead from its ancestors to it. */
  branch: string;
}

/** Parents before their children, and by `order` or else the older first. A member goes under its swarm. An agent whose parent is not among them is a root. */
export function treeRows(records: AgentRecord[], order?: typeof byAge): TreeRow[] {
  const ids = new Set<string | null>(records.map(({ id }) => id));
  const childrenOf = new Map<string | null, AgentRecord[]>();
  for (const record of records.toSorted((a, b) => order?.(a, b) || byAge(a, b))) {
    const parentId = [record.swarmId, record.parentId].find((id) => ids.has(id)) ?? null;
    if (!childrenOf.get(parentId)?.push(record)) childrenOf.set(parentId, [record]);
  }

  const descend = (record: AgentRecord, branch: string, indent: string): TreeRow[] => [
    { record, branch },
    ...(childrenOf.get(record.id) ?? []).flatMap((child, place, { length }) =>
      place === length - 1
        ? descend(child, `${indent}└ `, `${indent}  `)
        : descend(child, `${indent}├ `, `${indent}│ `),
    ),
  ];
  return (childrenOf.get(null) ?? []).flatMap((root) => descend(root, '', ''));
}

const byAge = (a: AgentRecord, b: AgentRecord): number =>
  Number(a.createdAt > b.createdAt) - Number(a.createdAt < b.createdAt) || (a.index ?? 0) - (b.index ?? 0);

/** A header and a row for each agent. Tokens and cost include descendants; cost is left out where nothing is priced. */
export function agentTable(rows: TreeRow[], now: number): Line[][] {
  const isPriced = rows.some(({ record }) => record.treeCost !== null);
  const ifPriced = (cell: string): string[] => (isPriced ? [cell] : []);
  return [
    ['ID', 'TYPE', 'STATUS', 'TIME', 'STEPS', 'TOKENS', ...ifPriced('COST'), 'TASK'].map(dim),
    ...rows.map(({ record, branch }) => [
      [dim(branch), record.id],
      typeLabel(record),
      statusLabel(record),
      turnTime(record, now),
      isSwarm(record) ? '-' : String(record.steps),
      formatCount(totalTokens(record.treeUsage)),
      ...ifPriced(record.treeCost === null ? '-' : formatCost(record.treeCost)),
      taskAndDetail(record),
    ]),
  ];
}

export const typeLabel = (record: AgentRecord): string => (isSwarm(record) ? 'swarm' : record.type);

export function taskAndDetail(record: AgentRecord): Span[] {
  if (isSwarm(record)) return [memberTally(record), dim(` · ${oneLine(record.description, TASK_CHARS)}`)];
  const detail = isRunning(record) ? record.detail : record.error;
  return [oneLine(taskOf(record), TASK_CHARS), dim(detail ? ` · ${oneLine(detail, DETAIL_CHARS)}` : '')];
}

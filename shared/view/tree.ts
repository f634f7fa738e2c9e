import { type AgentRecord, isRunning } from '../domain/record.ts';
import { oneLine } from '../domain/truncate.ts';
import { totalTokens } from '../domain/usage.ts';
import { formatCost, formatCount } from './numbers.ts';
import { statusLabel, turnTime } from './status.ts';
import { dim, type Line, type Span } from './text.ts';

const TASK_CHARS = 48;
const DETAIL_CHARS = 120;

export interface TreeRow {
  record: AgentRecord;
  /** The lines that lead from its ancestors to it. */
  branch: string;
}

/** Parents before their children, and the older first. An agent whose parent is not among them is a root. */
export function treeRows(records: AgentRecord[]): TreeRow[] {
  const ids = new Set<string | null>(records.map(({ id }) => id));
  const childrenOf = new Map<string | null, AgentRecord[]>();
  for (const record of records.toSorted(byAge)) {
    const parentId = ids.has(record.parentId) ? record.parentId : null;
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
  Number(a.createdAt > b.createdAt) - Number(a.createdAt < b.createdAt);

/** A header and a row for each agent. Tokens and cost include descendants; cost is left out where nothing is priced. */
export function agentTable(rows: TreeRow[], now: number): Line[][] {
  const isPriced = rows.some(({ record }) => record.treeCost !== null);
  const ifPriced = (cell: string): string[] => (isPriced ? [cell] : []);
  return [
    ['ID', 'TYPE', 'STATUS', 'TIME', 'STEPS', 'TOKENS', ...ifPriced('COST'), 'TASK'].map(dim),
    ...rows.map(({ record, branch }) => [
      [dim(branch), record.id],
      record.type,
      statusLabel(record),
      turnTime(record, now),
      String(record.steps),
      formatCount(totalTokens(record.treeUsage)),
      ...ifPriced(record.treeCost === null ? '-' : formatCost(record.treeCost)),
      taskAndDetail(record),
    ]),
  ];
}

export function taskAndDetail(record: AgentRecord): Span[] {
  const detail = isRunning(record) ? record.detail : record.error;
  return [oneLine(record.description, TASK_CHARS), dim(detail ? ` · ${oneLine(detail, DETAIL_CHARS)}` : '')];
}

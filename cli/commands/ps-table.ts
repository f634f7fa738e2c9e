// The table that `ps` prints.
import { basename } from 'node:path';
import type { AgentRecord } from '../../shared/domain/record.ts';
import { totalTokens } from '../../shared/domain/usage.ts';
import { formatCost, formatCount } from '../../shared/view/numbers.ts';
import { statusLabel, totalTime } from '../../shared/view/status.ts';
import { dim, type Line, plainText, toned } from '../../shared/view/text.ts';
import { stepsOf, taskAndDetail, type TreeRow, typeLabel } from '../../shared/view/tree.ts';
import { folderOf, formatDate, lastActive } from '../../shared/view/work-state.ts';
import { oneLine } from '../../shared/domain/truncate.ts';

const LEAST_TASK_CELLS = 32;
const FOLDER_CELLS = 16;
/** In a narrow terminal these make room for the task, in this order. */
const SPARE = ['STEPS', 'TOKENS', 'TYPE', 'COST', 'TIME'];

interface Layout {
  /** Of the terminal, if there is one. */
  width?: number;
  /** By a swarm's or a workflow's id, how many of its members wait for a merge. */
  unmerged?: Map<string | null, number>;
}

/** A header and a row for each agent. Tokens and cost include descendants; cost is left out where nothing is priced. */
export function agentTable(rows: TreeRow[], now: number, { width, unmerged }: Layout = {}): Line[][] {
  const folder = (record: AgentRecord) =>
    width ? oneLine(basename(folderOf(record)) || '/', FOLDER_CELLS) : folderOf(record);
  const waiting = ({ id }: AgentRecord) => toned('warn', unmerged?.has(id) ? `[${unmerged.get(id)} unmerged] ` : '');
  const cellsOf: Record<string, (row: TreeRow) => Line> = {
    ID: ({ record, branch }) => [dim(branch), record.id],
    TYPE: ({ record }) => typeLabel(record),
    STATUS: ({ record }) => statusLabel(record),
    TIME: ({ record }) => totalTime(record, now),
    STEPS: ({ record }) => String(stepsOf(record) ?? '-'),
    TOKENS: ({ record }) => formatCount(totalTokens(record.treeUsage)),
    COST: ({ record: { treeCost } }) => (treeCost === null ? '-' : formatCost(treeCost)),
    DATE: ({ record }) => formatDate(lastActive(record, now), now),
    FOLDER: ({ record, branch }) => (branch ? '' : folder(record)),
    TASK: ({ record }) => [waiting(record), ...taskAndDetail(record)],
  };
  const columns = new Map(Object.entries(cellsOf).map(([title, cellOf]) => [title, [dim(title), ...rows.map(cellOf)]]));
  if (rows.every(({ record }) => record.treeCost === null)) columns.delete('COST');

  const widthOf = (cells: Line[]) => cells.reduce((most, cell) => Math.max(most, plainText(cell).length), 0) + 2;
  const used = () => [...columns.values()].slice(0, -1).reduce((sum, cells) => sum + widthOf(cells), 0);
  for (const title of SPARE) if (width && width - used() < LEAST_TASK_CELLS) columns.delete(title);
  return Array.from({ length: rows.length + 1 }, (_, row) => [...columns.values()].map((cells) => cells[row] ?? ''));
}

// The tree's rows as lines. Widths do not follow the values, so that columns stand still.
import { formatDuration } from '../../../shared/domain/duration.ts';
import { type AgentRecord, isRunning } from '../../../shared/domain/record.ts';
import { isSwarm } from '../../../shared/domain/swarm.ts';
import { totalTokens } from '../../../shared/domain/usage.ts';
import type { ResourceUse } from '../../../shared/protocol/api.ts';
import type { AgentMap, Uses } from '../../../shared/view/agents.ts';
import { clip, type Measure, widthOf } from '../../../shared/view/columns.ts';
import { formatBytes, formatCost, formatCount } from '../../../shared/view/numbers.ts';
import { statusTone, totalTime } from '../../../shared/view/status.ts';
import { endedCount } from '../../../shared/view/swarm.ts';
import { dim, type Line, type Span, strong, toned } from '../../../shared/view/text.ts';
import { lastOutputOf, stepsOf, taskAndDetail, typeLabel } from '../../../shared/view/tree.ts';
import type { Row } from './rows.ts';

const LEAST_TASK_CELLS = 28;
/** Deeper branches lose their start. */
const MOST_BRANCH_CELLS = 8;
const ID_CELLS = 9;

interface Column {
  title: string;
  width: number;
  isLeft?: boolean;
  /** On a screen narrower than this it leaves its room to the task. */
  from?: number;
  cell(record: AgentRecord, use: ResourceUse | undefined, now: number): Line;
}

const COLUMNS: Column[] = [
  { title: 'TYPE', width: 8, isLeft: true, from: 100, cell: typeLabel },
  { title: 'STATUS', width: 9, isLeft: true, cell: (record) => toned(statusTone(record), statusWord(record)) },
  {
    title: 'STEPS',
    width: 5,
    from: 110,
    cell: (record) => (stepsOf(record) === null ? '' : formatCount(stepsOf(record) ?? 0)),
  },
  { title: 'TOKENS', width: 6, cell: ({ treeUsage }) => formatCount(totalTokens(treeUsage)) },
  { title: 'COST', width: 7, cell: ({ treeCost }) => (treeCost === null ? '' : shortCost(treeCost)) },
  { title: 'TIME', width: 6, from: 120, cell: (record, _, now) => totalTime(record, now) },
  { title: 'LEFT', width: 6, from: 130, cell: (record, _, now) => timeLeft(record, now) },
  { title: 'CPU', width: 5, cell: (_, use) => (use ? (use.cpuPercent ? `${use.cpuPercent}%` : dim('0%')) : '') },
  { title: 'MEM', width: 5, cell: (_, use) => (use ? formatBytes(use.memoryBytes) : '') },
];

interface Table {
  rows: Row[];
  /** The indexes of the rows to draw. */
  from: number;
  to: number;
  selected: string | null;
  uses: Uses;
  agents: AgentMap;
}

/** The titles, then the rows. */
export function tableLines(
  { rows, from, to, selected, uses, agents }: Table,
  width: number,
  now: number,
  measure: Measure,
): Line[] {
  const deepest = rows.reduce((most, { branch }) => Math.max(most, branch.length), 0);
  const agentCells = 3 + Math.min(deepest, MOST_BRANCH_CELLS) + ID_CELLS;
  const isPriced = rows.some(({ record }) => record.treeCost !== null);
  const leftOut = !isPriced ? 'COST' : width < 100 && 'TOKENS';
  const columns = COLUMNS.filter(({ title, from = 0 }) => width >= from && title !== leftOut);
  const used = () => columns.reduce((sum, column) => sum + column.width + 1, agentCells + 1);
  while (columns.length > 1 && width - used() < LEAST_TASK_CELLS) columns.pop();

  function fit(cell: Line, cells: number, isLeft = false): Span[] {
    const spans = clip(cell, cells, measure);
    const padding = ' '.repeat(Math.max(0, cells - widthOf(spans, measure)));
    return isLeft ? [...spans, padding] : [padding, ...spans];
  }
  const line = (agent: Line, cellOf: (column: Column) => Line, task: Span[]): Line => [
    ...fit(agent, agentCells, true),
    ...columns.flatMap((column) => [' ', ...fit(cellOf(column), column.width, column.isLeft)]),
    '  ',
    ...task,
  ];
  return [
    line(dim('  AGENT'), ({ title }) => dim(title), [dim('TASK')]),
    ...rows.slice(from, to).map((row) => {
      const { record } = row;
      const use = isRunning(record) ? uses.get(record.id) : undefined;
      return line(
        agentCell(row, record.id === selected),
        (column) => column.cell(record, use, now),
        taskCell(row, agents),
      );
    }),
  ];
}

const agentCell = ({ record, branch, hidden, isMatch }: Row, isSelected: boolean): Line => [
  isSelected ? strong('> ') : '  ',
  dim(branch.slice(-MOST_BRANCH_CELLS)),
  isMatch ? record.id : dim(record.id),
  hidden ? toned('accent', '+') : '',
];

function taskCell({ record, hidden }: Row, agents: AgentMap): Span[] {
  if (!isSwarm(record))
    return [toned('accent', hidden ? `+${hidden} ` : ''), ...taskAndDetail(record, lastOutputOf(agents, record))];
  const { members } = record;
  const lost = endedCount(members) - members.completed;
  return [
    `${members.completed}/${members.total}`,
    toned('bad', lost ? `, ${lost} lost` : ''),
    ...taskAndDetail(record).slice(1),
  ];
}

function statusWord(record: AgentRecord): string {
  if (!isRunning(record)) return record.status;
  return record.activity === 'rate_limited' ? 'limited' : (record.activity ?? 'running');
}

export function timeLeft({ deadlineAt }: AgentRecord, now: number): Span {
  if (!deadlineAt) return '';
  const seconds = Math.max(0, Math.floor((Date.parse(deadlineAt) - now) / 1000));
  if (seconds < 60) return toned('warn', `${seconds}s`);
  return seconds < 100 * 3600 ? formatDuration(seconds * 1000) : `${formatCount(Math.floor(seconds / 86_400))}d`;
}

const shortCost = (cost: number): string => (cost < 999 ? formatCost(cost) : `$${formatCount(cost)}`);

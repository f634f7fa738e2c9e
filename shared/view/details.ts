import { formatDuration } from '../domain/duration.ts';
import { type AgentRecord, isRunning, type Todo } from '../domain/record.ts';
import { totalTokens } from '../domain/usage.ts';
import { counted, formatCount, formatPercent, formatUsage } from './numbers.ts';
import { statusLabel, turnTime } from './status.ts';
import { dim, type Line } from './text.ts';

const TODO_MARKS: Record<Todo['status'], string> = { pending: '[ ]', in_progress: '[>]', done: '[x]' };

/** An agent's record as rows of a label and a value, leaving out what does not apply to it. */
export function detailRows(record: AgentRecord, now: number): Line[][] {
  const hasDescendants = totalTokens(record.treeUsage) > totalTokens(record.usage);
  const rows: [string, Line | null | undefined | false][] = [
    ['Agent', `${record.id} (${record.type})`],
    ['Task', record.description],
    ['Parent', record.parentId],
    ['Fork of', record.forkOf],
    ['Status', [statusLabel(record), record.detail ? `: ${record.detail}` : '']],
    ['Error', record.error],
    ['Model', record.model],
    ['Runs in', `${record.cwd} (${record.mode} mode, ${record.isolation}${record.pid ? ` ${record.pid}` : ''})`],
    ['Started', record.startedAt],
    ['Time', turnTime(record, now) + timeLeft(record, now)],
    ['Steps', `${record.steps}, with ${counted(record.contextTokens, 'token')} in the context`],
    ['Tokens', formatUsage(record.usage, record.cost)],
    ['Whole tree', hasDescendants && formatUsage(record.treeUsage, record.treeCost)],
    ['Delegation', record.returnedTokens > 0 && delegation(record)],
    ...record.todos.map(({ status, title }, place): [string, Line] => [
      place ? '' : 'Todos',
      `${TODO_MARKS[status]} ${title}`,
    ]),
    ['Files', record.dir],
    isRunning(record) ? ['Follow', `agentd wait ${record.id}`] : ['Resume', `agentd resume ${record.id} [PROMPT]`],
  ];
  return rows.flatMap(([label, value]) => (value ? [[dim(label), value]] : []));
}

const timeLeft = ({ deadlineAt }: AgentRecord, now: number): string =>
  deadlineAt ? `, times out in ${formatDuration(Math.max(0, Date.parse(deadlineAt) - now))}` : '';

function delegation({ treeUsage, returnedTokens }: AgentRecord): string {
  const consumed = totalTokens(treeUsage);
  const share = consumed > 0 ? ` (${formatPercent(returnedTokens, consumed)})` : '';
  return `consumed ${counted(consumed, 'token')}, its parent received about ${formatCount(returnedTokens)}${share}`;
}

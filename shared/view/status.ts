import { formatDuration } from '../domain/duration.ts';
import { timeOfAllTurns } from '../domain/lifecycle.ts';
import { type AgentRecord, isRunning } from '../domain/record.ts';
import { totalTokens } from '../domain/usage.ts';
import { counted, formatCost } from './numbers.ts';
import { type Span, type Tone, toned } from './text.ts';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
/** How often a view that shows a spinner is drawn. */
export const FRAME_MS = 100;

export const spinnerAt = (now: number): string => SPINNER.charAt(Math.floor(now / FRAME_MS) % SPINNER.length);

type State = Pick<AgentRecord, 'status' | 'reason'> & Partial<Pick<AgentRecord, 'activity' | 'verified'>>;

/** What a running agent is doing, or how it ended and why. */
export function statusLabel(record: State): Span {
  const why = record.reason ?? (record.verified?.passed && 'verified');
  const ending = why ? `${record.status} (${why})` : record.status;
  return toned(statusTone(record), isRunning(record) ? (record.activity ?? 'running') : ending);
}

export function statusTone({ status, activity }: State): Tone {
  if (status === 'completed') return 'good';
  if (status === 'failed') return 'bad';
  if (status === 'idle') return 'dim';
  const needsAttention =
    status === 'killed' || ['paused', 'approval', 'rate_limited', 'offline'].includes(activity ?? '');
  return needsAttention ? 'warn' : 'accent';
}

/** How long the last turn took, or has taken so far. A clock that runs shows whole seconds, so that it can be read. */
export function turnTime(record: AgentRecord, now: number): string {
  return totalTime({ ...record, earlierMs: 0 }, now);
}

/** The same for all of its turns together. */
export function totalTime(record: AgentRecord, now: number): string {
  const { startedAt, status, earlierMs } = record;
  if (!startedAt || (status === 'idle' && !earlierMs)) return '-';
  if (!isRunning(record)) return formatDuration(timeOfAllTurns(record, now));
  const seconds = Math.floor(timeOfAllTurns(record, now) / 1000);
  return seconds > 0 ? formatDuration(seconds * 1000) : '0s';
}

/** Steps, time, and what the agent and its descendants spent. */
export function effort(record: AgentRecord, now: number): string {
  const cost = record.treeCost === null ? [] : [`cost ${formatCost(record.treeCost)}`];
  const tokens = counted(totalTokens(record.treeUsage), 'token');
  return [counted(record.steps, 'step'), tokens, ...cost, turnTime(record, now)].join(', ');
}

export function spending({ treeCost, treeUsage }: AgentRecord): string {
  const tokens = counted(totalTokens(treeUsage), 'token');
  return treeCost === null ? tokens : `cost ${formatCost(treeCost)}, ${tokens}`;
}

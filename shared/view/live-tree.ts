import { type AgentRecord, isRunning } from '../domain/record.ts';
import { isSwarm } from '../domain/swarm.ts';
import { totalTokens } from '../domain/usage.ts';
import type { Board, Watched } from './board.ts';
import { alignColumns, type Measure } from './columns.ts';
import { formatCount } from './numbers.ts';
import { statusLabel, statusTone, turnTime } from './status.ts';
import { dim, type Line, toned } from './text.ts';
import { taskAndDetail, treeRows, typeLabel } from './tree.ts';

export const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
export const FRAME_MS = 100;

/** The agents that run, as a tree of at most `height` lines. The last line counts those that are not shown. */
export function liveTree(board: Board, height: number, now: number, measure: Measure): Line[] {
  const records = [...board.values()].map(withDraft);
  const running = treeRows(records.filter(isRunning)).map(({ record }) => record);
  if (running.length === 0) return [];
  const shown = treeRows(running.toSorted(byUrgency).slice(0, Math.max(1, height - 1)));
  const rows = shown.map(({ record, branch }) => [
    [dim(branch), toned(statusTone(record), spinner(record, now)), ` ${record.id}`],
    typeLabel(record),
    // Padded, so that the columns stand still as these change.
    [statusLabel(record), ' '.repeat(Math.max(0, 'thinking'.length - (record.activity?.length ?? 0)))],
    dim(`${turnTime(record, now).padStart(3)} ${formatCount(totalTokens(record.treeUsage)).padStart(5)} tok`),
    taskAndDetail(record),
  ]);
  const tally = tallyOf(
    records.filter((record) => !isSwarm(record)),
    running.length - shown.length,
  );
  return [...alignColumns(rows, measure), ...(tally ? [dim(tally)] : [])].slice(0, height);
}

/** A swarm's members crowd out nothing else, and those that are queued go last. */
const urgency = ({ swarmId, activity }: AgentRecord): number => (swarmId === null ? 0 : activity === 'queued' ? 2 : 1);
const byUrgency = (a: AgentRecord, b: AgentRecord): number => urgency(a) - urgency(b);

const withDraft = ({ record, draft }: Watched): AgentRecord => (draft.trim() ? { ...record, detail: draft } : record);

const spinner = ({ activity }: AgentRecord, now: number): string =>
  activity === 'paused' || activity === 'queued' ? '·' : SPINNER.charAt(Math.floor(now / FRAME_MS) % SPINNER.length);

function tallyOf(records: AgentRecord[], hidden: number): string {
  const ended = ['completed', 'failed', 'killed'].map(
    (status) => [records.filter((record) => record.status === status).length, status] as const,
  );
  return [[hidden, 'more running'] as const, ...ended]
    .flatMap(([count, label]) => (count ? [`${count} ${label}`] : []))
    .join(', ');
}

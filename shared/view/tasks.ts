// How the agents and swarms that a conversation started appear in it.
import { type AgentRecord, isRunning } from '../domain/record.ts';
import { isSwarm, type SwarmRecord } from '../domain/swarm.ts';
import { oneLine } from '../domain/truncate.ts';
import type { Board } from './board.ts';
import type { CallEntry } from './conversation.ts';
import { effort, statusLabel, statusTone } from './status.ts';
import { progressBar, swarmSummary, taskOf } from './swarm.ts';
import { dim, type Line, type Span, strong, toned } from './text.ts';

/** A larger swarm gets a bar. */
export const GRID_MEMBERS = 512;
const GRID_COLUMNS = 32;
const FAILURES_SHOWN = 3;

/** The part of the board below an agent. */
export function descendantsOf(board: Board, id: string): Board {
  const isBelow = ({ parentId }: AgentRecord): boolean => {
    const parent = board.get(parentId ?? '');
    return parentId === id || (parent !== undefined && isBelow(parent.record));
  };
  return new Map([...board].filter(([, { record }]) => isBelow(record)));
}

/** A swarm's counts, then a cell for each item. Shapes tell the states apart too, for where there is no colour. */
export function swarmLines(swarm: SwarmRecord, board: Board, now: number, width = Infinity, height = Infinity): Line[] {
  const { total, completed, failed, killed } = swarm.members;
  const members = [...board.values()].map(({ record }) => record).filter(({ swarmId }) => swarmId === swarm.id);
  const cells = Array.from<AgentRecord | undefined>({ length: Math.min(total, GRID_MEMBERS) });
  for (const member of members) cells[member.index ?? 0] = member;
  const columns = Math.max(1, Math.min(GRID_COLUMNS, Math.floor(width / 2)));
  // Cells for members that we have not heard of would look as if they had not started.
  const isKnown = total <= GRID_MEMBERS && (isRunning(swarm) || members.length >= completed + failed + killed);
  const grid = Array.from({ length: isKnown ? Math.ceil(total / columns) : 0 }, (_, row) =>
    cells.slice(row * columns, (row + 1) * columns).map(cellOf),
  );
  const failures = members
    .filter(({ status }) => status === 'failed')
    .slice(0, FAILURES_SHOWN)
    .map((member) => [toned('bad', `× ${member.id} `), taskOf(member), dim(` · ${oneLine(member.error ?? '', 100)}`)]);
  // That a swarm is waiting for its members is no news.
  const summary = swarmSummary(swarm.activity === 'waiting' ? { ...swarm, activity: null } : swarm, now);
  return [summary, ...(isKnown && grid.length < height ? grid : [progressBar(swarm)]), ...failures];
}

function cellOf(member: AgentRecord | undefined): Span {
  if (!member || member.activity === 'queued') return dim('· ');
  const running = member.activity === 'approval' ? '?' : '○';
  return toned(statusTone(member), `${isRunning(member) ? running : member.status === 'completed' ? '■' : '×'} `);
}

/** An answered call that started an agent or a swarm, told from that one's record. Null if it is none, or not known. */
export function taskCallLines({ name, summary, result, taskId, endedAt }: CallEntry, board: Board): Line[] | null {
  const record = board.get(taskId ?? '')?.record;
  // A record tells only of the latest turn.
  if (!record || !result || !endedAt || (record.startedAt ?? '') > endedAt) return null;
  const now = Date.parse(endedAt);
  const said = oneLine(record.error ?? record.result ?? '', 140);
  const body = isRunning(record)
    ? [dim(`${record.id} runs in the background`)]
    : isSwarm(record)
      ? swarmLines(record, board, now)
      : [[`${record.id} `, statusLabel(record), dim(` · ${effort(record, now)}`)], ...(said ? [dim(said)] : [])];
  return [
    [toned(statusTone(record), '● '), strong(name), ` ${summary}`],
    ...body.map((line, place) => [place ? '    ' : dim('  └ '), line].flat()),
  ];
}

import { formatDuration } from '../domain/duration.ts';
import type { AgentRecord } from '../domain/record.ts';
import type { Item, MemberCounts, MemberRecord, SwarmRecord } from '../domain/swarm.ts';
import { fieldOf } from '../domain/template.ts';
import { oneLine } from '../domain/truncate.ts';
import { totalTokens } from '../domain/usage.ts';
import { counted, formatCost } from './numbers.ts';
import { statusLabel, turnTime } from './status.ts';
import { dim, type Line, type Span, strong, toned } from './text.ts';

const ITEM_CHARS = 80;
const BAR_CELLS = 16;

export const endedCount = ({ completed, failed, killed }: MemberCounts): number => completed + failed + killed;

const itemLabel = (item: Item): string =>
  oneLine(
    typeof item === 'string'
      ? item
      : Object.keys(item)
          .map((name) => fieldOf(item, name))
          .filter(Boolean)
          .join(', '),
    ITEM_CHARS,
  );

/** Members are told apart by their items. */
export const taskOf = ({ description, index, item }: AgentRecord): string =>
  item === undefined ? description : `[${index}] ${itemLabel(item)}`;

/** Exact, since one member in 100,000 matters. */
export function memberTally({ members }: SwarmRecord): string {
  const others = (['failed', 'killed', 'running'] as const).flatMap((kind) =>
    members[kind] ? [`${members[kind]} ${kind}`] : [],
  );
  return [`${members.completed}/${members.total} completed`, ...others].join(', ');
}

/** A watcher's first sight of a swarm. Members that ended before it, perhaps in an earlier run, say nothing of the pace. */
export interface Sighting {
  at: number;
  ended: number;
}

export function swarmProgress(swarm: SwarmRecord, since: Sighting, now: number): Span[] {
  const ended = endedCount(swarm.members);
  const msLeft = ((now - since.at) / (ended - since.ended)) * (swarm.members.total - ended);
  const left =
    ended > since.ended && msLeft >= 1000 ? `${formatDuration(Math.round(msLeft / 1000) * 1000)} left, ` : '';
  return [
    memberTally(swarm),
    dim(' · '),
    swarm.activity === 'paused' ? toned('warn', 'paused, ') : left,
    dim(spending(swarm)),
  ];
}

export function progressBar({ members }: SwarmRecord): Span[] {
  const cellsOf = (count: number) => Math.floor((BAR_CELLS * count) / (members.total || 1));
  const [good, ended] = [cellsOf(members.completed), cellsOf(endedCount(members))];
  return [
    toned('good', '█'.repeat(good)),
    toned('bad', '▓'.repeat(ended - good)),
    dim('░'.repeat(Math.max(0, BAR_CELLS - ended))),
  ];
}

export const swarmSummary = (swarm: SwarmRecord, now: number): Span[] => [
  `${swarm.id} `,
  statusLabel(swarm),
  `: ${memberTally(swarm)}`,
  dim(` · ${turnTime(swarm, now)}, ${spending(swarm)}`),
];

function spending({ treeCost, treeUsage }: SwarmRecord): string {
  const tokens = counted(totalTokens(treeUsage), 'token');
  return treeCost === null ? tokens : `cost ${formatCost(treeCost)}, ${tokens}`;
}

/** Indented, so that no text can pass for the heading of another member. */
export const bodyLines = (text: string): string[] =>
  text
    .trimEnd()
    .split('\n')
    .map((line) => line && `  ${line}`);

export function memberLines(member: MemberRecord): Line[] {
  const { index, item, id, result, error } = member;
  const notes = member.id === null ? [] : member.notes;
  return [
    [strong(`[${index}] ${itemLabel(item)}`), dim(id ? ` · ${id} ` : ' · '), statusLabel(member)],
    ...(error ? bodyLines(error).map((line) => toned('bad', line)) : []),
    ...(result ? [...(error ? [dim('  Partial result:')] : []), ...bodyLines(result)] : []),
    ...notes.flatMap((note) => bodyLines(`Note: ${note}`).map(dim)),
    '',
  ];
}

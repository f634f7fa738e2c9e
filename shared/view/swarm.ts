import { formatDuration } from '../domain/duration.ts';
import { type AgentRecord, isRunning, type Item, type MemberCounts } from '../domain/record.ts';
import type { MemberRecord, SwarmRecord } from '../domain/swarm.ts';
import { fieldOf } from '../domain/template.ts';
import { oneLine } from '../domain/truncate.ts';
import type { AgentMap } from './agents.ts';
import { spending, statusLabel, statusTone, turnTime } from './status.ts';
import { dim, type Line, type Span, strong, toned } from './text.ts';
import { phasePrefix } from './workflow.ts';

const ITEM_CHARS = 80;
const BAR_CELLS = 16;
/** A larger swarm gets a bar. */
export const GRID_MEMBERS = 512;
const GRID_COLUMNS = 32;
const FAILURES_SHOWN = 3;
export const SAMPLED_MEMBERS = 20;

export const endedCount = ({ completed, failed, killed }: MemberCounts): number => completed + failed + killed;

/** The record of an earlier swarm's member is known by that member's item. */
const itemLabel = (item: Item): string =>
  typeof item === 'object' && item.swarmId && item.item
    ? itemLabel(item.item as Item)
    : oneLine(
        typeof item === 'string'
          ? item
          : Object.keys(item)
              .map((name) => fieldOf(item, name))
              .filter(Boolean)
              .join(', '),
        ITEM_CHARS,
      );

/** Members are told apart by their items, and a workflow's by their phases too. */
export const taskOf = ({ description, index, item, phase }: AgentRecord): string =>
  item === undefined ? phasePrefix(phase) + description : `[${index}] ${itemLabel(item)}`;

/** Exact, since one member in 100,000 matters. */
export function memberTally({ members }: SwarmRecord): string {
  const others = (['failed', 'killed', 'running'] as const).flatMap((kind) =>
    members[kind] ? [`${members[kind]} ${kind}`] : [],
  );
  return [`${members.completed}/${members.total} completed`, ...others].join(', ');
}

/** Where a swarm stood when a client began to watch. Members that had ended by then say nothing of the pace. */
export interface Baseline {
  at: number;
  ended: number;
}

export function swarmProgress(swarm: SwarmRecord, since: Baseline, now: number): Span[] {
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

/** A swarm's counts, then a cell for each item. Shapes tell the states apart too, for where there is no colour. */
export function swarmLines(
  swarm: SwarmRecord,
  agents: AgentMap,
  now: number,
  width = Infinity,
  height = Infinity,
): Line[] {
  const { total, completed, failed, killed } = swarm.members;
  const members = [...agents.values()].filter(({ swarmId }) => swarmId === swarm.id);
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

/** Offers an ended member to the sample of its swarm or its phase, which keeps a few: those that went wrong, then the first. */
export function keepSample(samples: Map<string, AgentRecord[]>, member: AgentRecord & { swarmId: string }): void {
  const group = member.swarmId + (member.phase ?? '');
  const sample = [...(samples.get(group) ?? []), member].toSorted(byInterest);
  samples.set(group, sample.slice(0, SAMPLED_MEMBERS));
}

export const isEndedMember = (record: AgentRecord): record is AgentRecord & { swarmId: string } =>
  record.swarmId !== null && !isRunning(record);

const byInterest = (a: AgentRecord, b: AgentRecord): number =>
  Number(a.status === 'completed') - Number(b.status === 'completed') ||
  (a.index ?? Date.parse(a.createdAt)) - (b.index ?? Date.parse(b.createdAt));

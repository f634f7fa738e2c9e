// Agents as trees and tables, for `ps`, `top`, the page and the progress of `run`.
import { type AgentRecord, isRunning } from '../domain/record.ts';
import { isSwarm } from '../domain/swarm.ts';
import { oneLine } from '../domain/truncate.ts';
import { totalTokens } from '../domain/usage.ts';
import type { AgentMap } from './agents.ts';
import { alignColumns, type Measure } from './columns.ts';
import { queueTally } from './merge-queue.ts';
import { formatCount } from './numbers.ts';
import { outputLines, runningLines } from './output.ts';
import { spinnerAt, statusLabel, statusTone, turnTime } from './status.ts';
import { memberTally, taskOf } from './swarm.ts';
import { dim, type Line, type Span, toned } from './text.ts';
import { marksOf } from './work-state.ts';
import { allSteps, phasePrefix, phaseRank, stepCount, workflowTally } from './workflow.ts';

const TASK_CHARS = 48;
const DETAIL_CHARS = 120;
const OUTPUT_ROWS = 5;

export interface TreeRow {
  record: AgentRecord;
  /** The lines that lead from its ancestors to it. */
  branch: string;
  hasChildren: boolean;
}

/**
 * Parents come before their children, and siblings by `order` or else the older first.
 * A member goes under its swarm, or with the others of its phase under its workflow.
 * An agent whose parent is not among the records is a root.
 */
export function treeRows(records: AgentRecord[], order?: typeof byAge): TreeRow[] {
  const ids = new Set<string | null>(records.map(({ id }) => id));
  const childrenOf = new Map<string | null, AgentRecord[]>();
  for (const record of records.toSorted((a, b) => order?.(a, b) || byAge(a, b))) {
    const parentId = [record.swarmId, record.parentId].find((id) => ids.has(id)) ?? null;
    if (!childrenOf.get(parentId)?.push(record)) childrenOf.set(parentId, [record]);
  }

  for (const { id, workflow } of records) {
    if (workflow) childrenOf.get(id)?.sort((a, b) => order?.(a, b) || phaseRank(workflow, a) - phaseRank(workflow, b));
  }

  const descend = (record: AgentRecord, branch: string, indent: string): TreeRow[] => [
    { record, branch, hasChildren: childrenOf.has(record.id) },
    ...(childrenOf.get(record.id) ?? []).flatMap((child, index, { length }) =>
      index === length - 1
        ? descend(child, `${indent}└ `, `${indent}  `)
        : descend(child, `${indent}├ `, `${indent}│ `),
    ),
  ];
  return (childrenOf.get(null) ?? []).flatMap((root) => descend(root, '', ''));
}

const byAge = (a: AgentRecord, b: AgentRecord): number =>
  Number(a.createdAt > b.createdAt) - Number(a.createdAt < b.createdAt) || (a.index ?? 0) - (b.index ?? 0);

/** Null for a node that takes none. */
export const stepsOf = ({ kind, steps, workflow }: AgentRecord): number | null =>
  workflow ? stepCount(allSteps(workflow)) : kind === 'agent' ? steps : null;

export const typeLabel = (record: AgentRecord): string => (isSwarm(record) ? 'swarm' : record.type);

export function taskAndDetail(record: AgentRecord, draft = ''): Span[] {
  if (isSwarm(record)) return [memberTally(record), dim(` · ${oneLine(record.description, TASK_CHARS)}`)];
  if (record.queue)
    return [
      phasePrefix(record.phase) + queueTally(record),
      dim(` · ${oneLine(record.detail ?? record.description, DETAIL_CHARS)}`),
    ];
  const detail = isRunning(record) ? draft.trim() || record.detail : record.error;
  // What a command is doing is its task.
  const isRepeat = record.kind === 'shell' && record.activity === 'tool';
  const task = record.workflow
    ? `${oneLine(record.workflow.name, TASK_CHARS)}: ${workflowTally(record)}`
    : oneLine(taskOf(record), isRepeat ? DETAIL_CHARS : TASK_CHARS);
  const marks = marksOf(record).join(', ');
  return [
    toned('warn', marks && `[${marks}] `),
    task,
    dim(detail && !isRepeat ? ` · ${oneLine(detail, DETAIL_CHARS)}` : ''),
  ];
}

/** Whether the record holds every word of a filter that a person typed. */
export function matchesFilter(record: AgentRecord, filter: string): boolean {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return true;
  const { id, model, status, reason, activity, detail, phase } = record;
  const state = [status, reason, activity, isRunning(record) ? 'running' : 'ended', ...marksOf(record)];
  const text = [id, typeLabel(record), model, ...state, detail, phase, taskOf(record)].join(' ').toLowerCase();
  return words.every((word) => text.includes(word));
}

/** Those of `records` that run, as a tree of at most `height` lines, with their commands' output. The last line counts those that are not shown. */
export function liveTree(
  agents: AgentMap,
  height: number,
  now: number,
  measure: Measure,
  records = [...agents.values()],
): Line[] {
  const running = treeRows(records.filter(isRunning)).map(({ record }) => record);
  if (running.length === 0) return [];
  const shown = treeRows(running.toSorted(byUrgency).slice(0, Math.max(1, height - 1)));
  const printing = shown.filter(({ record }) => agents.outputOf(record.id)).length;
  const outputRows = Math.min(OUTPUT_ROWS, Math.floor((height - 1 - shown.length) / printing));
  const rows = shown.map(({ record, branch }) => [
    [
      dim(branch),
      toned(statusTone(record), ['paused', 'queued'].includes(record.activity ?? '') ? '·' : spinnerAt(now)),
      ` ${record.id}`,
    ],
    typeLabel(record),
    // Padded, so that the columns stand still as these change.
    [statusLabel(record), ' '.repeat(Math.max(0, 'thinking'.length - (record.activity?.length ?? 0)))],
    dim(`${turnTime(record, now).padStart(3)} ${formatCount(totalTokens(record.treeUsage)).padStart(5)} tok`),
    taskAndDetail(record, agents.draftOf(record.id) || (outputRows > 0 ? '' : lastOutputOf(agents, record))),
  ]);
  const tally = tallyOf(
    // A workflow counts its own.
    records.filter((record) => !isSwarm(record) && record.phase === undefined),
    running.length - shown.length,
  );
  const aligned = alignColumns(rows, measure);
  const lines = shown.flatMap(({ record, branch }, place) => [
    aligned[place] ?? '',
    ...runningLines(agents.outputOf(record.id), outputRows, `${branch.replace('├', '│').replace('└', ' ')}  `),
  ]);
  return [...lines, ...(tally ? [dim(tally)] : [])].slice(0, height);
}

/** For a row that has no room below it. */
export const lastOutputOf = (agents: AgentMap, { id }: AgentRecord): string =>
  outputLines(agents.outputOf(id)).at(-1) ?? '';

/** A swarm's members crowd out nothing else, and those that are queued go last. */
const urgency = ({ swarmId, activity }: AgentRecord): number => (swarmId === null ? 0 : activity === 'queued' ? 2 : 1);
const byUrgency = (a: AgentRecord, b: AgentRecord): number => urgency(a) - urgency(b);

function tallyOf(records: AgentRecord[], hidden: number): string {
  const ended = ['completed', 'failed', 'killed'].map(
    (status) => [records.filter((record) => record.status === status).length, status] as const,
  );
  return [[hidden, 'more running'] as const, ...ended]
    .flatMap(([count, label]) => (count ? [`${count} ${label}`] : []))
    .join(', ');
}

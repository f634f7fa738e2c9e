// How a workflow's phases and steps read.
import { type AgentRecord, isRunning } from '../domain/record.ts';
import { oneLine } from '../domain/truncate.ts';
import type { Phase, StepEnd, StepName, WorkflowState } from '../domain/workflow.ts';
import { counted } from './numbers.ts';
import { spending, statusLabel, turnTime } from './status.ts';
import { dim, type Line, type Span, strong, toned } from './text.ts';

const TITLE_CHARS = 40;
const PREFIX_CHARS = 16;
const LABEL_CHARS = 120;
const ERROR_CHARS = 160;

type Counts = Omit<Phase, 'title'>;

export const phaseName = (title: string): string => oneLine(title, TITLE_CHARS) || '(no phase)';

/** What stands before a step or a member, to say where it belongs. */
export const phasePrefix = (title = ''): string => title && `${oneLine(title, PREFIX_CHARS)} › `;

/** Where a member's phase comes among its workflow's. */
export const phaseRank = (workflow: WorkflowState, { phase }: AgentRecord): number =>
  workflow.phases.findIndex(({ title }) => title === phase);

export const allSteps = ({ phases }: WorkflowState): Counts =>
  phases.reduce<Counts>(
    (sum, phase) => ({
      running: sum.running + phase.running,
      completed: sum.completed + phase.completed,
      failed: sum.failed + phase.failed,
    }),
    { running: 0, completed: 0, failed: 0 },
  );

export const stepCount = ({ running, completed, failed }: Counts): number => running + completed + failed;

/** Exact, as a swarm's is. It has no total, since only the script knows what is to come. */
export const stepTally = (counts: Counts): string =>
  (['completed', 'failed', 'running'] as const)
    .flatMap((state) => (counts[state] ? `${counts[state]} ${state}` : []))
    .join(', ') || 'no steps';

/** Its steps, and while it runs its phase. */
export function workflowTally({ workflow, status }: AgentRecord): string {
  if (!workflow) return '';
  const phase = isRunning({ status }) && workflow.phase ? `${phaseName(workflow.phase)} · ` : '';
  const steps = allSteps(workflow);
  // A step that was cut short is in no count.
  const wasStopped = status === 'failed' || status === 'killed';
  return phase + (wasStopped && stepCount(steps) === 0 ? 'no step has ended' : stepTally(steps));
}

/** Shapes tell the states apart too, for where there is no colour. */
function phaseMark({ running, completed, failed }: Counts): Span {
  if (running > 0) return toned('accent', '○');
  if (failed > 0) return toned('bad', '×');
  return completed > 0 ? toned('good', '■') : dim('·');
}

export const phaseLine = (phase: Phase): Span[] => [
  phaseMark(phase),
  ' ',
  strong(phaseName(phase.title)),
  dim(`: ${stepTally(phase)}`),
];

/** At most `most` lines, of which the last then counts the phases that are left out. Those at work are kept first. */
export function phaseLines({ phases, phase: current }: WorkflowState, most = Infinity): Line[] {
  if (phases.length <= most) return phases.map(phaseLine);
  const at = phases.findIndex(({ title }) => title === current);
  const distance = (phase: Phase) => (phase.running ? 0 : 1 + Math.abs(phases.indexOf(phase) - at));
  const kept = phases.toSorted((a, b) => distance(a) - distance(b)).slice(0, Math.max(0, most - 1));
  const lines = phases.filter((phase) => kept.includes(phase)).map(phaseLine);
  return [...lines, dim(`… ${phases.length - kept.length} more phases`)].slice(0, most);
}

export const stepLabel = ({ kind, label, id }: Pick<StepName, 'kind' | 'label' | 'id'>): Span[] => [
  dim(kind),
  // One that the script gave no label is named by its kind.
  ` ${oneLine(label, LABEL_CHARS)}`.replace(new RegExp(`^ ${kind}(?= a[0-9a-f]{8}$|$)`), ''),
  dim(id ? ` · ${id}` : ''),
];

/** A step that has ended, without its value, which may be large. */
export interface EndedStep extends StepName {
  status: StepEnd['status'];
  /** Why it did not complete, or a person's answer. */
  remark: string;
}

export function endedStep(end: StepName & StepEnd): EndedStep {
  const { key, kind, label, phase, id, status } = end;
  const answer = kind === 'ask' && 'value' in end ? `answer: ${JSON.stringify(end.value)}` : '';
  return { key, kind, label, phase, id, status, remark: oneLine('error' in end ? end.error : answer, ERROR_CHARS) };
}

export const stepOutcome = ({ status, remark }: EndedStep): Span[] => [
  toned(status === 'completed' ? 'good' : 'bad', status),
  dim(remark && (status === 'completed' ? `, ${remark}` : `: ${remark}`)),
];

export const stepLine = (step: EndedStep): Span[] => [
  dim(phasePrefix(step.phase)),
  ...stepLabel(step),
  ' ',
  ...stepOutcome(step),
];

export const replayedNote = (count: number): string => `${counted(count, 'step')} replayed`;

export function workflowSummary(record: AgentRecord, now: number): Span[] {
  const { workflow, activity } = record;
  return [
    // That it is waiting for its steps is no news.
    statusLabel(activity === 'waiting' ? { ...record, activity: null } : record),
    `: ${workflowTally(record)}`,
    dim(
      ` · ${turnTime(record, now)}, ${spending(record)}${workflow?.replayed ? `, ${replayedNote(workflow.replayed)}` : ''}`,
    ),
  ];
}

/** Its counts, then its phases, in at most `height` lines. */
export const workflowLines = (record: AgentRecord, now: number, height = Infinity): Line[] => [
  [`${record.id} `, ...workflowSummary(record, now)],
  ...(record.workflow ? phaseLines(record.workflow, Math.max(0, height - 1)) : []),
];

/** The command that takes an ended run further. A script's throw may as well come from its args or from a refusal. */
export function wayOn({ id, status, reason }: AgentRecord): string | null {
  if (status === 'completed') return null;
  return `agentd resume ${id}${reason === 'script' ? ' [--script FILE] [--args JSON]' : ''}`;
}

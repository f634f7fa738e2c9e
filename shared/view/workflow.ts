// How a workflow's phases and steps read.
import { type AgentRecord, isRunning } from '../domain/record.ts';
import { oneLine } from '../domain/truncate.ts';
import type { Phase, StepEnd, StepName, WorkflowState } from '../domain/workflow.ts';
import { dim, type Line, type Span, strong, toned } from './text.ts';

const TITLE_CHARS = 40;
const LABEL_CHARS = 120;
const ERROR_CHARS = 160;

type Counts = Omit<Phase, 'title'>;

export const phaseName = (title: string): string => oneLine(title, TITLE_CHARS) || '(no phase)';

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
  return phase + stepTally(allSteps(workflow));
}

/** Shapes tell the states apart too, for where there is no colour. */
export function phaseMark({ running, completed, failed }: Counts): Span {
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
  dim(`${kind} `),
  oneLine(label, LABEL_CHARS),
  dim(id ? ` · ${id}` : ''),
];

export const stepOutcome = (end: StepEnd): Span[] =>
  end.status === 'completed'
    ? [toned('good', end.status)]
    : [toned('bad', end.status), dim(`: ${oneLine(end.error, ERROR_CHARS)}`)];

/** The commands that take an ended workflow further, each with what it is for. */
export function waysOn({ id, status, reason, workflow }: AgentRecord): [purpose: string, command: string][] {
  const failed = workflow ? allSteps(workflow).failed : 0;
  const ways: [string, string][] = [];
  if (reason === 'script') ways.push(['To go on with a corrected script', `agentd resume ${id} --script FILE`]);
  else if (status !== 'completed') ways.push(['To continue', `agentd resume ${id}`]);
  if (failed > 0)
    ways.push([
      `To run the ${failed === 1 ? 'step' : `${failed} steps`} that failed again`,
      `agentd resume ${id} --retry`,
    ]);
  return ways;
}

// A workflow runs a script, whose steps are agents, commands, questions and merges. This is what its journal and its record say.

export const MAX_SCRIPT_CHARS = 500_000;
/** As JSON: a script's `args`, and what it returns. */
export const MAX_VALUE_CHARS = 8_000_000;
export const MAX_STEPS = 100_000;
export const MAX_PHASES = 100;
/** Of a name, a phase or a label. A longer one is cut. */
export const MAX_TITLE_CHARS = 80;

export type StepKind = 'agent' | 'sh' | 'ask' | 'merge' | 'diff' | 'discard';

/** A script's `export const meta`. */
export interface WorkflowMeta {
  name: string;
  description: string;
  phases: string[];
}

/** A script that can be run by its name. */
export interface SavedWorkflow extends WorkflowMeta {
  path: string;
  origin: 'project' | 'user' | 'plugin' | 'builtin';
}

export interface StepName {
  /** A hash of what was asked, and how often the script had asked the same before. */
  key: string;
  kind: StepKind;
  label: string;
  /** Empty before the script names one. */
  phase: string;
  /** The node that does the work. A question has none. */
  id?: string;
}

export type StepEnd =
  /** The script is given `value`, now and at every resume. */
  | { status: 'completed'; value: unknown }
  | { status: 'failed'; value: unknown; error: string }
  /** The call throws in the script, and a resume tries it again. */
  | { status: 'refused'; error: string };

/** A place is the id of a worktree's owner, or `RUN_FOLDER`. */
export interface Footprint {
  /** Those on whose files its result depends. */
  places?: string[];
  /** The one in which it changed files. */
  changed?: string;
}

export const RUN_FOLDER = '';

export type WorkflowEvent =
  | { type: 'phase.started'; key: string; title: string }
  /** With `isError`, a function of `parallel` or `pipeline` has thrown. */
  | { type: 'script.logged'; key: string; text: string; isError?: true }
  /** `turn` is the one that its agent is to answer in. `worksIn` is that agent's host. It `replaces` an earlier end. */
  | ({ type: 'step.started'; turn?: number; worksIn?: string; replaces?: 'completed' | 'failed' } & StepName)
  /** `spent` is what `budget.spent()` gives the script from here on. */
  | ({ type: 'step.ended'; spent: number } & StepName & StepEnd & Footprint)
  /** So many more steps were answered from earlier turns. */
  | { type: 'steps.replayed'; count: number }
  /** The steps that have failed so far run again when the script next asks for them. */
  | { type: 'steps.retried' }
  /** At the end of a turn: the earlier steps that the script did not ask for this time. */
  | { type: 'steps.unused'; keys: string[] };

/** Its steps, over all turns. One that was cut short is in no count. */
export interface Phase {
  title: string;
  running: number;
  completed: number;
  failed: number;
}

export interface WorkflowState {
  name: string;
  /** The one that the script named last. */
  phase: string;
  phases: Phase[];
  /** How many steps of the latest turn were answered from earlier ones. */
  replayed: number;
}

export const createWorkflowState = ({ name, phases }: WorkflowMeta): WorkflowState =>
  phases.reduce((state, title) => count(state, title), { name, phase: '', phases: [], replayed: 0 } as WorkflowState);

export function applyWorkflowEvent(state: WorkflowState, event: WorkflowEvent): WorkflowState {
  switch (event.type) {
    case 'phase.started':
      return { ...count(state, event.title), phase: event.title };
    case 'step.started':
      return count(state, event.phase, { running: 1, ...(event.replaces && { [event.replaces]: -1 }) });
    case 'step.ended':
      return count(state, event.phase, { running: -1, [event.status === 'completed' ? 'completed' : 'failed']: 1 });
    case 'steps.replayed':
      return { ...state, replayed: state.replayed + event.count };
    default:
      return state;
  }
}

export const withNoStepRunning = (state: WorkflowState): WorkflowState => ({
  ...state,
  phases: state.phases.map((phase) => ({ ...phase, running: 0 })),
});

/** Phases beyond the limit are counted with the steps that have none. */
function count(state: WorkflowState, named: string, { running = 0, completed = 0, failed = 0 } = {}): WorkflowState {
  const find = (title: string) => state.phases.find((phase) => phase.title === title);
  const title = find(named) || state.phases.length < MAX_PHASES ? named : '';
  const old = find(title);
  const phase = {
    title,
    running: (old?.running ?? 0) + running,
    completed: Math.max(0, (old?.completed ?? 0) + completed),
    failed: Math.max(0, (old?.failed ?? 0) + failed),
  };
  return {
    ...state,
    phases: old ? state.phases.map((each) => (each === old ? phase : each)) : [...state.phases, phase],
  };
}

/** What a script did when every step was given a made-up answer. */
export interface DryRun extends WorkflowMeta {
  steps: Pick<StepName, 'kind' | 'label' | 'phase'>[];
  logs: string[];
  /** It had not ended after the most steps that a dry run takes. */
  isCut: boolean;
  /** What it threw, or a function of `parallel` or `pipeline` did, each with its line. */
  errors: string[];
}

// What every kind of step is given, and what they share.
import { AgentdError } from '../../../shared/domain/errors.ts';
import type { AgentRecord } from '../../../shared/domain/record.ts';
import { type Footprint, RUN_FOLDER, type StepEnd, type StepKind } from '../../../shared/domain/workflow.ts';
import type { StepRequest } from '../../../shared/protocol/script.ts';
import type { Agent } from '../../journal/agent.ts';
import { drawId } from '../../journal/id-index.ts';
import type { Step } from '../../journal/steps.ts';
import type { Admission } from '../../runtime/admission.ts';
import { gateOf } from '../../runtime/call-gate.ts';
import type { Launcher } from '../../runtime/launch.ts';
import type { Tool } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';

const HOOK_TEXT_CHARS = 2000;

/** One workflow's turn. */
export interface Workflow {
  turn: Turn;
  admission: Admission;
  /** For a step that names none. */
  agentType: string;
  /** See `undoneIn`. */
  undone: Set<string | undefined>;
}

export type StepNode = Pick<Step, 'id' | 'turn'> & { worksIn?: string };
export type StepResult = StepEnd & Footprint;

export interface StepContext<Kind extends StepKind> extends Workflow {
  request: StepRequest<Kind>;
  label: string;
  /** Where an earlier turn left it: cut short, refused, or failed and to be tried again. */
  earlier: Step | undefined;
  /** How many of its kind wait behind it. */
  waiting: number;
  /** Records the step, before it has any effect. */
  begin: (node?: StepNode) => void;
  /** Lets the next of its kind start, before this one has ended. */
  makeWay(): void;
}

/** An `AgentdError` that it throws is thrown in the script. */
export type StepRunner<Kind extends StepKind> = (context: StepContext<Kind>) => Promise<StepResult>;

/** The run's other options are for the whole of it. */
export function launcherOf({ services, run, agent }: Turn): Launcher {
  const { cwd, mode, isolation, model, agentFiles, allow, deny, onAsk } = agent.history.options;
  return { services, run, node: agent, defaults: { cwd, mode, isolation, model, agentFiles, allow, deny, onAsk } };
}

/** Where an agent or a command has worked. */
export function footprintOf({ worktreeOwners: [owner], record }: Agent): Footprint {
  const place = owner?.record.swarmId === record.swarmId ? owner.id : RUN_FOLDER;
  return { places: [place], changed: record.changedFiles?.length ? place : undefined };
}

export const isInBackground = ({ agent }: Turn): boolean => agent.record.status === 'running_background';

export function freeId({ services }: Turn, kind: AgentRecord['kind']): string {
  for (;;) {
    const id = drawId(kind);
    if (!services.registry.index.has(id)) return id;
  }
}

/** Holds one of the workflow's own agents in memory. */
export async function withAgent<T>(turn: Turn, id: string, action: (agent: Agent) => T | Promise<T>): Promise<T> {
  const { registry } = turn.services;
  const isOwn = turn.agent.history.steps?.ids.has(id);
  if (isOwn && !registry.index.has(id))
    throw new AgentdError(
      'usage',
      `${id} has been removed. To run its step anew, give that step another "key" option.`,
    );
  if (!isOwn || (await registry.record(id)).kind !== 'agent')
    throw new AgentdError('usage', `${id} is no agent of this workflow.`);
  return registry.use(id, action);
}

/** Holds the agent whose worktree a work is in, if one is named. */
export function withOwnerOf<T>(
  turn: Turn,
  work: { id: string } | undefined,
  action: (owner: Agent | undefined) => T | Promise<T>,
): T | Promise<T> {
  if (!work) return action(undefined);
  return withAgent(turn, work.id, (agent) => action((agent.record.worksIn && agent.parent) || agent));
}

/** Has rules, hooks and a person judge a step as they would this call of a model's. */
export async function permitAs(
  turn: Turn,
  tool: Tool,
  args: Record<string, unknown>,
  summary: string,
  subjects: string[] = [],
): Promise<void> {
  const access = tool.access?.(args) ?? [];
  const call = { id: 'workflow', name: tool.name, index: 0, args, access, own: { isUsers: false } };
  await gateOf(turn).permit({ tool: { ...tool, subjects: () => subjects }, call, summary, maxChars: HOOK_TEXT_CHARS });
}

export function checkMayRunCommands({ agent, run }: Turn): void {
  if (agent.history.type.tools.includes('Bash') && !run.config.disabledTools.includes('Bash')) return;
  throw new AgentdError('refused', 'This workflow may not run commands, since the agent that started it may not.');
}

// What the five delegation tools need of whoever calls them, and what they share.
import * as z from 'zod';
import type { AgentType } from '../../../shared/domain/agent-type.ts';
import { type Check, MAX_CHECK_CHARS } from '../../../shared/domain/check.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import type { TurnOptions } from '../../../shared/domain/events.ts';
import { unframed } from '../../../shared/domain/notes.ts';
import type { AgentRecord, Outcome } from '../../../shared/domain/record.ts';
import { isSwarm } from '../../../shared/domain/swarm.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { McpCallerResult } from '../../../shared/protocol/mcp-callers.ts';
import { ourWord, TYPE_ALIASES } from '../../config/tool-aliases.ts';
import type { ReportingResult } from '../../journal/history.ts';
import type { Launcher } from '../../runtime/launch.ts';
import type { Offer, Tool } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';

const DEFAULT_SUBAGENT = 'coder';
const CHOICES_SHOWN = 60;

/** An agent in its turn (`agent-parent.ts`), or another product's model (`mcp-parent.ts`). */
export interface Parent extends Launcher {
  /** Those that it may start. */
  types: AgentType[];
  /** What a child that it resumes gets anew. */
  permissions: Partial<TurnOptions>;
  canUseBackground: boolean;
  /** Whether it is told when background work ends, or has to ask. */
  isNotified: boolean;
  /** The room for this call's result. */
  maxChars: number;
  /** Newest first. */
  taskIds(isActiveOnly: boolean): Promise<string[]>;
  /** One line on a task. */
  describe(id: string): Promise<string>;
  /** Throws unless it started this agent. */
  ownAgent(id: string): Promise<AgentRecord>;
  /** The result of the call that has just launched this child. */
  resultFor(child: Turn, isInBackground: boolean): Promise<DelegationResult>;
  /** A task's result, or its progress if it still runs after this long. Throws unless the task is its own. */
  output(id: string, waitMs: number): Promise<DelegationResult>;
  stop(id: string, outcome: Outcome): Promise<void>;
}

export type DelegationResult = ReportingResult & Pick<McpCallerResult, 'running'>;

export interface DelegationTool<Schema extends z.ZodObject = z.ZodObject>
  extends Omit<Tool<Schema>, 'subjects' | 'offer' | 'run'> {
  /** The types that would run, however the call names them. */
  subjects?(args: z.output<Schema>, parent: Parent): Promise<string[]>;
  offer?(parent: Parent): Offer | null;
  run(args: z.output<Schema>, parent: Parent): Promise<DelegationResult>;
}

export const defineDelegationTool = <Schema extends z.ZodObject>(tool: DelegationTool<Schema>): DelegationTool => tool;

/** Some models fill every parameter, and mean nothing by an empty one. */
export const optionalName = z
  .string()
  .transform((name) => name.trim() || undefined)
  .optional();

export const optionalCheck = z.string().trim().max(MAX_CHECK_CHARS).optional();

/** The option for a check that a model has asked for. It is judged like any command of the model's. */
export const checkByModel = (command: string | undefined): { verify?: Check } =>
  command ? { verify: { command, by: 'model' } } : {};

export const canDelegate = (type: AgentType): boolean => type.subagents.length > 0;

export function checkMayUseBackground({ canUseBackground }: Parent, isWanted: boolean): void {
  if (isWanted && !canUseBackground)
    throw new AgentdError('refused', 'You cannot run agents in the background. Call it without run_in_background.');
}

/** Also the daemon's own lock on nesting, which holds whatever a model was offered. */
export function chooseType({ types }: Parent, wanted: string | undefined): AgentType {
  // Where there is one choice, it need not be named.
  const name = wanted ?? (types.length === 1 ? types[0]?.name : undefined) ?? DEFAULT_SUBAGENT;
  if (types.length === 0)
    throw new AgentdError('refused', 'You cannot start agents at this depth. Do the work yourself.');
  const named = (wanted = '') => types.find((candidate) => candidate.name.toLowerCase() === wanted.toLowerCase());
  const type = named(name) ?? named(ourWord(name, Object.keys(TYPE_ALIASES), TYPE_ALIASES));
  if (type) return type;
  const choices = types.slice(0, CHOICES_SHOWN).map((choice) => choice.name);
  throw new AgentdError(
    'unknown',
    `You cannot start a "${oneLine(name, 60)}" agent. Choose subagent_type from: ${choices.join(', ')}.`,
  );
}

export function describeRecord(record: AgentRecord): string {
  const state = [record.status, record.reason, record.activity].filter(Boolean).join(', ');
  if (record.workflow) {
    const { phase, phases } = record.workflow;
    const ended = phases.reduce((sum, { completed, failed }) => sum + completed + failed, 0);
    return `workflow, ${state}, ${ended} steps ended${phase && `, in phase ${unframed(phase)}`}`;
  }
  return isSwarm(record)
    ? `swarm, ${state}, ${record.members.completed} of ${record.members.total} completed`
    : `${record.type} agent, ${state}, ${record.steps} steps`;
}

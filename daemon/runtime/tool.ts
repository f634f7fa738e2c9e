import type { z } from 'zod';
import type { ToolResult } from '../../shared/domain/message.ts';
import type { CallResult, Grant } from '../../shared/protocol/link.ts';
import type { ToolDefinition } from '../../shared/tools/definition.ts';
import type { Answer } from './answer.ts';
import type { Turn } from './turn.ts';

/** One that does not say is taken to do anything. */
type Effect = 'none' | 'swarm' | 'web' | 'edit' | 'unknown';

export interface Call {
  turn: Turn;
  /** Its place in the reply. */
  index: number;
  /** Its share of the room in the context. */
  maxChars: number;
}

/** A call of `Read`, `ReadMediaFile`, `Glob`, `Grep`, `Write` or `Edit`, on one path. An `Edit` may be `deleted`. */
export interface PlainCall {
  name: string;
  args: Record<string, unknown> & { path: string; deleted?: boolean };
}

export const isChange = ({ name }: PlainCall): boolean => name === 'Write' || name === 'Edit';

/** How a tool looks to one turn. What is not available there is not mentioned. */
export interface Offer {
  description?: string;
  /** For a small context window. */
  briefDescription?: string;
  without?: string[];
  /** A call of it is run, but the model is not told of it. */
  unlisted?: boolean;
}

/** What the daemon keeps up while a worker runs a call. */
export interface Watch {
  grant?: Partial<Grant>;
  /** Amends the result. */
  finish?(result: CallResult): ToolResult;
  /** Called after `finish`, or when the worker is gone without a result. */
  release: () => void;
}

/** The daemon's side of a tool. An AgentdError that a method throws becomes the call's error result. */
export interface Tool<Schema extends z.ZodObject = z.ZodObject> extends ToolDefinition<Schema> {
  /** The JSON Schema of a tool that another program runs, and whose arguments that program checks. */
  schema?: Record<string, unknown>;
  /** A reply that combines it with any other call is refused whole. */
  exclusive?: boolean;
  /** No type names it: whoever has one of these tools has it too. */
  comesWith?: string[];
  /** For permissions. The file tools and Bash are judged by their paths and commands instead. */
  effect?: Effect;
  /** What the pattern of a rule on it is matched against. */
  subject?(args: z.output<Schema>): string;
  /** Of a tool that works on files: all that policy, hooks, the conflict check and runners need to know of a call. */
  amountsTo?(args: z.output<Schema>): PlainCall[];
  /** The same call, with each path that it names changed. */
  withPaths?(args: z.output<Schema>, change: (path: string) => string): z.output<Schema>;
  /** Null withholds it, although it is on the whitelist. */
  offer?(turn: Turn): Offer | null | Promise<Offer | null>;
  /** Runs it in the daemon. Without this, the worker runs it. */
  run?(args: z.output<Schema>, call: Call): Answer | Promise<Answer>;
  /** Adds to what the worker is told. */
  grant?(args: z.output<Schema>, call: Call): Partial<Grant>;
  /** The last step before the worker gets the call. */
  watch?(args: z.output<Schema>, call: Call): Promise<Watch>;
  after?(call: Omit<Call, 'maxChars'>, result: ToolResult): void;
}

/** Gives a turn, as it starts, tools that no whitelist of built-ins names. It must not reject. */
export type ToolSource = (turn: Turn) => Tool[] | Promise<Tool[]>;

export const defineDaemonTool = <Schema extends z.ZodObject>(tool: Tool<Schema>): Tool<Schema> => tool;

export const TASK_TOOLS = ['TaskList', 'TaskOutput', 'TaskStop'];

export function isWhitelisted(turn: Turn, name: string, comesWith?: string[]): boolean {
  if (turn.setting.config.disabledTools.includes(name)) return false;
  return comesWith?.some((other) => isWhitelisted(turn, other)) ?? turn.agent.history.type.tools.includes(name);
}

/** Without all three task tools, background work could not be watched or stopped. */
export const canUseBackground = (turn: Turn): boolean => TASK_TOOLS.every((name) => isWhitelisted(turn, name));

/** The names of the parameters that are set false. */
export const unavailable = (parameters: Record<string, boolean>): string[] =>
  Object.keys(parameters).filter((name) => !parameters[name]);

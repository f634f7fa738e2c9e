import type { AgentType } from './agent-type.ts';
import type { Attachment } from './attachment.ts';
import type { ChangeSet, Undo } from './changes.ts';
import type { QueueEvent, QueuePlan } from './merge-queue.ts';
import type { Check, ProtectedStart } from './check.ts';
import type { AssistantMessage, ToolMessage, UserMessage } from './message.ts';
import type {
  Activity,
  AgentRecord,
  Hosts,
  Identity,
  Isolation,
  Mode,
  NodeKind,
  Outcome,
  SwarmTrigger,
  Todo,
} from './record.ts';
import type { Decision, DeniedCall, Request } from './request.ts';
import type { ShellCommand, ShellEvent } from './shell.ts';
import type { Usage } from './usage.ts';
import type { WorkflowEvent, WorkflowMeta } from './workflow.ts';
import type { Worktree } from './workspace.ts';

/** Of the journal, the history and the record on disk. */
export const FORMAT_VERSION = 1;

/** What a turn runs with. The next turn keeps these unless it is given others. */
export interface TurnOptions {
  model: string;
  cwd: string;
  mode: Mode;
  isolation: Isolation;
  timeoutMs?: number;
  maxSteps?: number;
  budgetTokens?: number;
  budgetCost?: number;
  /** The JSON Schema that its answer must satisfy. */
  schema?: Record<string, unknown>;
  /** What its answer, or each member's, has to pass. Null turns that off. */
  verify?: Check | null;
  /** How often the check may fail. 0 is no limit. */
  verifyTries?: number;
  /** Patterns of files that must stay as they were at the start. */
  protect?: string[];
  /** Permission rules, such as `Bash(npm test *)`. */
  allow?: string[];
  deny?: string[];
  /** What becomes of a call that needs a person. The default is to wait. */
  onAsk?: 'wait' | 'deny';
  /** It, or each member, works in a git worktree of its own. */
  worktree?: boolean;
  /** Absolute paths of agent files that come before all others. */
  agentFiles?: string[];
  /** Of a swarm or a workflow: how many members may run at once. */
  concurrency?: number;
}

export interface Spend {
  usage: Usage;
  cost: number | null;
}

/** Work that an agent started and that outlives the call: a child agent, a swarm or a background command. */
export interface TaskStart {
  id: string;
  kind: NodeKind | 'command';
  description: string;
  background: boolean;
  /** The call that started it: its reply's step, and its place in that reply. A person's resume has none. */
  step?: number;
  index?: number;
  /** The swarm, workflow or merge queue whose result carries this one's. */
  within?: string;
}

/** Tasks whose results a message carries. They are on the message's own line, so each is told exactly once. */
interface Reporting {
  reports?: string[];
}

/** What a model has last been told on each subject of a reminder, such as swarm mode. */
export type Told = Record<string, string | null>;

/** Messages, by their places in the conversation, whose content a provider refused or a hook replaced. */
export interface Withholding {
  places: number[];
  imagesOnly?: boolean;
  /** What a hook gave for a tool's result. */
  instead?: string;
}

/** An event before the journal has numbered it. */
export type NewEvent =
  /** `members` is the number of a swarm's items. */
  | {
      type: 'agent.created';
      version: number;
      identity: Identity;
      agentType: AgentType;
      options: TurnOptions;
      members?: number;
      queue?: QueuePlan;
      workflow?: WorkflowMeta;
      command?: ShellCommand;
    }
  /** With `isNote`, agentd wrote the prompt, to tell a stopped agent to go on. */
  | {
      type: 'turn.started';
      prompt: string | null;
      isNote?: true;
      attachments?: Attachment[];
      background: boolean;
      options: TurnOptions;
    }
  | { type: 'turn.rolled_back' }
  | { type: 'turn.ended'; outcome: Outcome; result: string | null; notes: string[] }
  /** Text that waits for the next step. */
  | { type: 'inbox.added'; text: string; attachments?: Attachment[] }
  /** A hook kept this entry from the model. */
  | { type: 'inbox.dropped'; index: number }
  /** `cwd` is the working folder that it names. */
  | { type: 'message.system'; content: string; cwd?: string }
  /** What agentd has to tell the model at its next step. */
  | { type: 'note.added'; text: string }
  /** `taken` texts leave the inbox with it, and it carries so many `notes`. */
  | ({ type: 'message.user'; taken: number; notes?: number; told?: Told } & Omit<UserMessage, 'role'> & Reporting)
  /**
   * Without `spend` it was copied from a forked history, and is no step of this agent's. An external agent reports what it
   * spends apart from its steps, so these have `contextTokens`.
   */
  | { type: 'message.assistant'; message: AssistantMessage; spend?: Spend; contextTokens?: number }
  /** An external agent has begun a session of its own. */
  | { type: 'session.opened'; session: { id: string; cwd: string } }
  | ({ type: 'message.tool'; message: ToolMessage } & Reporting)
  /**
   * `summary` replaces all but the system prompt and the last `kept` messages, which leaves about `tokens`.
   * `modelSummary` is the part of it that the model wrote.
   */
  | { type: 'context.compacted'; summary: string; modelSummary?: string; kept: number; tokens?: number }
  | ({ type: 'context.withheld' } & Withholding)
  /** Tokens that are no step: a summary for compaction, or what an external agent reports. */
  | { type: 'spend.own'; spend: Spend }
  | { type: 'spend.descendant'; spend: Spend }
  | { type: 'result.returned'; tokens: number }
  | { type: 'task.started'; task: TaskStart }
  /** A background command ended, and `status` says how. */
  | { type: 'command.ended'; id: string; status: string }
  /** The turn ended during a command of agentd's own, such as a check. This is the end of what that had printed. */
  | { type: 'output.kept'; command: string; output: string }
  | { type: 'verify.started'; command: string | null }
  /** `output` is the part that the model is shown. */
  | { type: 'verify.ended'; passed: boolean; output: string }
  /** Without `start`, nothing protected differs, and the next turn takes a new one. */
  | { type: 'protect.set'; start?: ProtectedStart }
  | { type: 'file.changed'; path: string }
  | { type: 'changes.recorded'; set: ChangeSet }
  | { type: 'changes.undone'; undo: Undo }
  /** `order` is the undo's. */
  | { type: 'changes.redone'; order: number }
  /** A merge, an undo or a redo is about to write the stored changes in `parts`. */
  | {
      type: 'rewrite.started';
      kind: 'merge' | 'undo' | 'redo';
      order: number;
      parts: { root: string; delta: string }[];
    }
  /** With `failure`, every file is as it was before. `movedOn` are files that a person changed after a crash, which stay. */
  | { type: 'rewrite.ended'; kind: 'merge' | 'undo' | 'redo'; order: number; failure?: string; movedOn?: string[] }
  /** It or a descendant has contacted this `host:port`, or been refused it, for the first time. */
  | { type: 'host.added'; host: string; outcome: keyof Hosts }
  | { type: 'worktree.set'; worktree: Worktree; files: string[] }
  /** It went into a worktree, or its worktree is gone. */
  | { type: 'folder.set'; cwd: string }
  /** A runner took it or, without one, lost it. */
  | { type: 'runner.set'; runner?: string }
  | { type: 'todos.set'; todos: Todo[] }
  | { type: 'member.started'; index: number; id: string }
  /** With `error`, it could not be started. */
  | { type: 'member.ended'; index: number; status: Outcome['status']; error?: string }
  /** It has had a turn outside the swarm's own runs. `was` is how it had been counted, if at all. */
  | { type: 'member.revised'; index: number; status: Outcome['status']; was?: Outcome['status'] }
  | QueueEvent
  | WorkflowEvent
  | ShellEvent
  | { type: 'swarm_mode.enter'; trigger: SwarmTrigger }
  | { type: 'swarm_mode.exit' }
  | { type: 'plan_mode.enter' }
  | { type: 'plan_mode.exit' }
  /** Rules are added to those that it has, and hold for its descendants too. `similar` allow too, but give way to ask rules. */
  | { type: 'permissions.changed'; mode?: Mode; allow?: string[]; similar?: string[]; deny?: string[] }
  /** A call of its own or of a descendant. */
  | { type: 'call.denied'; call: DeniedCall }
  | { type: 'request.opened'; request: Request }
  | { type: 'request.closed'; id: string; decision: Decision };

/** A line of the journal. `seq` counts an agent's events from 1, and `at` is ISO 8601. */
export type DurableEvent = NewEvent & { seq: number; at: string };

/** Sent to watchers, and never stored. */
export type LiveEvent =
  /** The whole record: the first thing that a watcher hears of an agent. */
  | { type: 'snapshot'; record: AgentRecord }
  | { type: 'activity'; activity: Activity; detail: string | null; pid: number | null; deadlineAt: string | null }
  /** Follows each change of a mode, for clients that fold nothing. */
  | ({ type: 'status' } & Pick<AgentRecord, 'swarmMode' | 'planMode' | 'mode'>)
  | { type: 'delta'; channel: 'text' | 'thinking'; text: string }
  /** A request is tried again, so the deltas so far are void. */
  | { type: 'retry'; reason: string }
  | { type: 'call.started'; index: number; name: string; summary: string }
  /** The latest lines of the command that runs, in place of any earlier ones. Empty once it has ended. */
  | { type: 'output'; text: string }
  | { type: 'removed' };

export type AgentEvent = DurableEvent | LiveEvent;

export type EventOf<Type extends AgentEvent['type']> = Extract<AgentEvent, { type: Type }>;

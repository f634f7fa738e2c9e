// The library's whole surface. Its declarations are published, so it imports only from shared/domain/.
import type { ChangedFile, Selection, UndoOptions, UndoResult } from '../domain/changes.ts';
import type { AgentEvent, DurableEvent } from '../domain/events.ts';
import type { AgentRecord, Isolation, Item, Mode } from '../domain/record.ts';
import type { Answer, Request } from '../domain/request.ts';
import type { MemberRecord, SwarmRecord } from '../domain/swarm.ts';
import type { DryRun, SavedWorkflow } from '../domain/workflow.ts';

export interface ConnectOptions {
  /** Where agents work. Default: the current folder. */
  cwd?: string;
  /** Names the home and the model, and goes to agents' commands. Default: `process.env`. */
  env?: Record<string, string | undefined>;
  /** Given to every agent that this connection starts or resumes, and to its descendants. */
  tools?: readonly Tool[];
}

export interface Tool {
  /** Models and permission rules know it as `program__NAME`. */
  name: string;
  description: string;
  /** A JSON Schema of an object. Arguments that do not match never reach `run`. */
  parameters?: Record<string, unknown>;
  /** What it does, for permissions. Read-only agents get only `none` and `web`. Default: `unknown`, which asks. */
  effect?: 'none' | 'web' | 'edit' | 'unknown';
  /** The model reads a string as it is, another value as JSON, and of a thrown error the message. */
  run(args: Record<string, unknown>, call: ToolCall): unknown;
}

export interface ToolCall {
  agentId: string;
  /** Aborted when the agent is stopped or the connection closes. */
  signal: AbortSignal;
}

export interface RunOptions {
  /** Default: `agent`, and for the agents of a swarm or a workflow `coder`. */
  type?: string;
  model?: string;
  cwd?: string;
  mode?: Mode;
  /** Permission rules, such as `Bash(npm test *)`. */
  allow?: string[];
  deny?: string[];
  /** What becomes of a call that needs approval. With `wait` it appears in `requests`. Default: `deny`. */
  onAsk?: 'wait' | 'deny';
  isolation?: Isolation;
  worktree?: boolean;
  agentFiles?: string[];
  timeoutMs?: number;
  maxSteps?: number;
  /** A number, or text such as `2M`. */
  budgetTokens?: number | string;
  /** In the currency of the model's prices. A model with no known price is refused under it. */
  budgetCost?: number | string;
  /** A JSON Schema that the answer must satisfy. The value is the record's `data`. */
  schema?: Record<string, unknown>;
  /** A command that has to pass when it answers, or it is sent back. On a resume, `false` turns that off. */
  verify?: string | false;
  /** How often the check may fail. Default: 5. 0 is no limit. */
  verifyTries?: number;
  /** Patterns of files that must stay as they were, or the check fails. */
  protect?: string[];
  /** Of a swarm or a workflow: the most agents at once. */
  concurrency?: number;
  /** Kills it, with all that it started. */
  signal?: AbortSignal;
}

/** A workflow's script: a saved one, a file, or its text. */
export type Script = { name: string } | { path: string } | { text: string };

/** A deadline, a budget, `worktree`, `verify` and `schema` hold for the whole run. */
export interface WorkflowOptions extends RunOptions {
  /** What the script gets as `args`. It must survive JSON. */
  args?: unknown;
}

/** `args`, `script` and `retry` are only for a workflow. */
export interface ResumeOptions extends WorkflowOptions {
  /** Goes on with this script. Steps that it shares with the old one are not run again. */
  script?: Script;
  /** Also runs the steps that failed again. */
  retry?: boolean;
}

export interface WaitOptions {
  /** Ends the wait by throwing the signal's reason. The agent goes on. */
  signal?: AbortSignal;
}

/** A connection to the daemon. An `id` is an agent's, a swarm's or a workflow's. Failures are `AgentdError`s. */
export interface Agentd {
  /** Starts an agent, and gives its record at once. */
  run(prompt: string, options?: RunOptions): Promise<AgentRecord>;
  /** Continues an ended agent, or runs what a swarm or a workflow has left to do. */
  resume(id: string, prompt?: string, options?: ResumeOptions): Promise<AgentRecord>;
  /** Starts an agent for each item, with `{{item}}` or `{{FIELD}}` filled in. */
  swarm(template: string, items: Iterable<Item>, options?: RunOptions): Promise<SwarmRecord>;
  /** Starts a script. What it returns is the `data` of the record that `wait` gives. */
  workflow(script: Script, options?: WorkflowOptions): Promise<AgentRecord>;
  /** Runs a script on made-up answers, with no model. What it throws is in `errors`. */
  dryRun(script: Script, options?: WorkflowOptions): Promise<DryRun>;
  /** The scripts that can be run by name. `problems` name the files that could not be loaded. */
  workflows(): Promise<{ workflows: SavedWorkflow[]; problems: string[] }>;

  show(id: string): Promise<AgentRecord>;
  /** Gives the record once it has ended and its processes are gone, whatever its `status`. */
  wait(id: string, options?: WaitOptions): Promise<AgentRecord>;
  /** Every stored event of one agent, from its first until it has ended. */
  events(id: string, options?: WaitOptions): AsyncIterable<DurableEvent>;
  /** What it and its descendants do from now until it has ended, streamed text included. */
  watch(id: string, options?: WaitOptions): AsyncIterable<{ agentId: string; event: AgentEvent }>;
  /** Every member of a swarm, in the order of their ending. */
  members(id: string, options?: WaitOptions): AsyncIterable<MemberRecord>;
  /** What it and its descendants ask, until it has ended. Each comes once the one before is settled. */
  requests(id: string, options?: WaitOptions): AsyncIterable<Request>;

  /** False if the request is no longer open. */
  answer(requestId: string, answer: Answer): Promise<boolean>;
  /** Gives a running agent a message, which it sees at its next step. */
  send(id: string, text: string): Promise<void>;
  /** Resolves once it, its descendants and their processes are gone. */
  kill(id: string, options?: { force?: boolean }): Promise<void>;

  /** What it and its descendants changed. `git apply` takes `patch`, and `notes` name what is not in it. */
  diff(id: string, selection?: Selection): Promise<{ patch: Uint8Array; files: ChangedFile[]; notes: string[] }>;
  /** Takes that back. A conflict is no error: look at `isApplied`. */
  undo(id: string, options?: UndoOptions): Promise<UndoResult>;
  /** Reverses the latest `undo` of this id. */
  redo(id: string, options?: Pick<UndoOptions, 'dryRun' | 'markers'>): Promise<UndoResult>;

  /** Lets the program exit. Agents go on, without its tools. */
  close(): Promise<void>;
}

import type { QueueState } from './merge-queue.ts';
import type { Verified } from './check.ts';
import type { DeniedCall, Request } from './request.ts';
import type { Usage } from './usage.ts';
import type { WorkflowState } from './workflow.ts';
import type { Worktree } from './workspace.ts';

/** What a node of the tree is, which decides the driver that runs it. */
export type NodeKind = 'agent' | 'swarm' | 'merge' | 'workflow' | 'shell';

export const MODES = ['manual', 'auto', 'yolo'] as const;
export type Mode = (typeof MODES)[number];

export const ISOLATIONS = ['process', 'thread', 'remote'] as const;
export type Isolation = (typeof ISOLATIONS)[number];

export type Status = 'idle' | 'running_foreground' | 'running_background' | 'completed' | 'failed' | 'killed';
export type KillReason = 'user' | 'parent';
export type FailReason =
  | 'timeout'
  | 'max_steps'
  | 'loop'
  | 'budget'
  | 'memory'
  | 'crash'
  | 'model_error'
  | 'quota'
  | 'invalid_result'
  | 'no_answer'
  | 'storage'
  | 'interrupted'
  /** Its check did not pass. */
  | 'verify'
  /** Its worktree's set-up command failed. */
  | 'setup'
  /** By a hook. */
  | 'blocked'
  /** Of a merge queue that the state of the repository kept from going on. */
  | 'repository'
  /** Of a workflow whose script threw, or went over a limit. */
  | 'script'
  /** Of a shell node whose command did not exit with 0, or was not permitted. */
  | 'command'
  /** Of a swarm or a merge queue that ran to its end, but not every member completed or landed. */
  | 'members';
export type Activity =
  | 'queued'
  | 'thinking'
  | 'tool'
  | 'hook'
  | 'waiting'
  | 'approval'
  | 'rate_limited'
  | 'offline'
  | 'paused'
  | 'verifying'
  | 'merging';

/** Why a turn ended. */
export type Outcome =
  | { status: 'completed'; data?: unknown }
  | { status: 'failed'; reason: FailReason; error: string }
  | { status: 'killed'; reason: KillReason; error: string };

export interface Todo {
  title: string;
  status: 'pending' | 'in_progress' | 'done';
}

/** What never changes about an agent. */
export interface Identity {
  id: string;
  kind: NodeKind;
  parentId: string | null;
  sessionId: string;
  /** The swarm or the workflow that it is a member of. */
  swarmId: string | null;
  type: string;
  description: string;
  /** The agent whose history this one started from. */
  forkOf?: string;
  /** Of a fork that has only the start of that history: when the first message that it lacks was sent. */
  rewoundTo?: string;
  /** Of a root that another product's model started through `agentd mcp`: the folder in which it did. */
  guest?: string;
  /** Of a swarm's member: its place among the items, from 0, and its item. */
  index?: number;
  item?: Item;
  /** Of a workflow's member: its phase, and the earlier member in whose worktree it works. */
  phase?: string;
  worksIn?: string;
}

export interface AgentRecord extends Identity {
  model: string;
  status: Status;
  reason: KillReason | FailReason | null;
  activity: Activity | null;
  /** The activity in a few words, such as the command that runs. */
  detail: string | null;
  isolation: Isolation;
  mode: Mode;
  cwd: string;
  pid: number | null;
  /** Of a remote agent: the runner that has it, or had it when the turn ended. */
  runner?: string;
  steps: number;
  usage: Usage;
  treeUsage: Usage;
  /** In dollars; null if no price is known. */
  cost: number | null;
  treeCost: number | null;
  /** How full the context was at the last step. */
  contextTokens: number;
  /** An estimate of the tokens that the parent was handed, to set against `treeUsage`. */
  returnedTokens: number;
  todos: Todo[];
  /** Absolute paths: what Write and Edit changed, and once a turn has ended all that changed in its worktree. */
  changedFiles?: string[];
  worktree?: Worktree;
  /** Those of its sandboxed commands and FetchURL, and of its descendants'. */
  hosts?: Hosts;
  /** Of its latest turn, with its descendants' calls. */
  denied?: DeniedCall[];
  swarmMode: SwarmTrigger | null;
  /** While true, neither it nor a descendant can change anything. */
  planMode: boolean;
  /** What it is waiting for a person to answer. */
  requests: Request[];
  /** Only a swarm has these. */
  members?: MemberCounts;
  /** Only a merge queue has this. */
  queue?: QueueState;
  /** Only a workflow has this. */
  workflow?: WorkflowState;
  result: string | null;
  /** The result as a value, where a schema was asked for. Of a workflow, what its script returned. */
  data?: unknown;
  /** Of an agent whose latest turn has a check. */
  verified?: Verified;
  /** True when `result` is only what the agent had when it was stopped. */
  partial: boolean;
  /** What else its reader should know, such as commands that were ended with it. */
  notes: string[];
  error: string | null;
  dir: string;
  createdAt: string;
  startedAt: string | null;
  endedAt: string | null;
  /** How long the turns before the latest took. */
  earlierMs?: number;
  /** When the turn will time out; null while its clock stands still. */
  deadlineAt: string | null;
}

/** Each as `host:port`. */
export type Hosts = Record<'contacted' | 'refused', string[]>;

export const isRunning = ({ status }: { status: Status }): boolean =>
  status === 'running_foreground' || status === 'running_background';

export const failed = (reason: FailReason, error: string): Outcome => ({ status: 'failed', reason, error });
export const killed = (reason: KillReason, error: string): Outcome => ({ status: 'killed', reason, error });

const TODO_MARKS = { pending: '[ ]', in_progress: '[>]', done: '[x]' };

export const listTodos = (todos: Todo[]): string[] =>
  todos.map(({ title, status }) => `${TODO_MARKS[status]} ${title}`);

/** A line of text, or a record whose fields a template can name. */
export type Item = string | Record<string, unknown>;

/** Of the latest run, but for `completed`, which counts every run. The rest of `total` has not started. */
export interface MemberCounts {
  total: number;
  running: number;
  completed: number;
  failed: number;
  killed: number;
}

/** What turned swarm mode on. Only `manual` outlasts the turn. */
export type SwarmTrigger = 'manual' | 'task' | 'tool';

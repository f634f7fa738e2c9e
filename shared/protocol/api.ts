// What clients may ask of the daemon. Clients import only the types, so that they start without zod.
import * as z from 'zod';
import type { AgentType } from '../domain/agent-type.ts';
import { type Attachment, MAX_ATTACHMENTS, MAX_OUTPUT_CHARS, type SentMessage } from '../domain/attachment.ts';
import type { Diff, PatchPage, UndoResult } from '../domain/changes.ts';
import { MAX_CHECK_CHARS, MAX_GLOB_CHARS, MAX_PROTECT_GLOBS } from '../domain/check.ts';
import type { AgentEvent, DurableEvent } from '../domain/events.ts';
import { MAX_REPAIRS } from '../domain/merge-queue.ts';
import { type AgentRecord, ISOLATIONS, MODES } from '../domain/record.ts';
import type { Request, SavedRule } from '../domain/request.ts';
import { MAX_SWARM_ITEMS, type MemberRecord, type SwarmRecord } from '../domain/swarm.ts';
import { type DryRun, MAX_SCRIPT_CHARS, type SavedWorkflow } from '../domain/workflow.ts';
import type { MergeResult } from '../domain/workspace.ts';
import type { McpSurvey, Plugin, SkillInfo } from './extensions.ts';
import type { McpCallerResult, McpCallerTool } from './mcp-callers.ts';
import { CLIENT_TOOL_PARAMS } from './client-tools.ts';
import { MAX_PROMPT_CHARS } from './version.ts';

/** An id or any unique prefix of one. */
const id = z.string().min(1).max(64);
const port = z.int().min(1).max(65_535);
const prompt = z.string().max(MAX_PROMPT_CHARS).regex(/\S/, 'must not be empty');

const time = z.iso.datetime();

const attachment: z.ZodType<Attachment, Attachment> = z.discriminatedUnion('kind', [
  z.object({ kind: z.enum(['file', 'image']), path: z.string().min(1).max(4096) }),
  z.object({
    kind: z.literal('command'),
    command: z.string().max(MAX_OUTPUT_CHARS),
    output: z.string().max(MAX_OUTPUT_CHARS),
    status: z.string().max(100),
  }),
]);
const attachments = z.array(attachment).max(MAX_ATTACHMENTS).optional();

const rules = z.array(z.string().max(10_000)).max(1000);

/** Where the client stands. Its environment names the model and goes to the agent's commands; it is never stored. */
const caller = z.object({ cwd: z.string(), env: z.record(z.string(), z.string()) });

const runOptions = z.object({
  type: z.string().optional(),
  model: z.string().optional(),
  /** Absolute. The default is the caller's for a new agent, and what it had for a resumed or forked one. */
  cwd: z.string().optional(),
  mode: z.enum(MODES).optional(),
  isolation: z.enum(ISOLATIONS).optional(),
  timeoutMs: z.number().positive().optional(),
  maxSteps: z.int().positive().optional(),
  budgetTokens: z.int().positive().optional(),
  budgetCost: z.number().positive().optional(),
  /** A JSON Schema that the answer, or each member's, must satisfy. */
  schema: z.record(z.string(), z.unknown()).optional(),
  /** A command that has to pass when it answers. False turns off the one that it would have. */
  verify: z.union([z.string().max(MAX_CHECK_CHARS).regex(/\S/, 'must not be empty'), z.literal(false)]).optional(),
  verifyTries: z.int().nonnegative().optional(),
  protect: z.array(z.string().min(1).max(MAX_GLOB_CHARS)).max(MAX_PROTECT_GLOBS).optional(),
  /** Turns swarm mode on, for this turn or until it is turned off. */
  swarmMode: z.enum(['task', 'manual']).optional(),
  /** How many of a swarm's members, or of a workflow's agents, may run at once. */
  concurrency: z.int().positive().optional(),
  allow: rules.optional(),
  deny: rules.optional(),
  /** Starts it in plan mode. */
  plan: z.boolean().optional(),
  onAsk: z.enum(['wait', 'deny']).optional(),
  worktree: z.boolean().optional(),
  agentFiles: z.array(z.string()).max(1000).optional(),
  /** Nobody waits for it at a terminal. */
  detached: z.boolean().optional(),
});

const start = z.object({
  caller,
  options: runOptions.default({}),
  /** Watch the agent from its first event, as `watch` would. */
  watch: z.boolean().default(false),
  /** Kill this turn when the connection closes. */
  killOnExit: z.boolean().optional(),
});

/** A workflow's script, as its text or else by the name of a saved one. */
const script = z.union([
  z.object({ text: z.string().max(MAX_SCRIPT_CHARS), source: z.string().max(4096).optional() }),
  z.object({ name: z.string().min(1).max(200) }),
]);
const workflow = start.extend({ script, args: z.unknown().optional() });

/** One turn or one step of an agent's work, in place of all. */
const selection = {
  turn: z.int().positive().optional(),
  step: z.int().positive().optional(),
  since: time.optional(),
  withOriginals: z.boolean().optional(),
};
const reversal = { id, caller, dryRun: z.boolean().optional(), markers: z.boolean().optional() };

export const PARAMS = {
  /** Comes first on a connection. Only `stop` and `status` work without it, so that any client can replace any daemon. */
  hello: z.object({
    protocol: z.int(),
    version: z.string(),
    /** By these the daemon knows a client that one of its own agents started, and lets it only look. */
    pid: z.int().optional(),
    marks: z.record(z.string(), z.string()).default({}),
  }),
  status: z.object({}),
  /** Answers once every agent has ended; the daemon's process exits just after. */
  stop: z.object({}),
  types: z.object({ caller, agentFiles: runOptions.shape.agentFiles }),

  /** With `id`, the client names the agent, as it must if it has to hand the id out before the first prompt. */
  run: start.extend({
    prompt,
    attachments,
    id: z
      .string()
      .regex(/^a[0-9a-f]{8}$/, 'must be "a" and 8 hex digits')
      .optional(),
  }),
  /** A workflow takes no prompt, but may get another script or other `args`. With `retry`, its failed steps run again. */
  resume: workflow.partial({ script: true }).extend({ id, prompt: prompt.optional(), retry: z.boolean().optional() }),
  /** With `before`, the time of one of its `messages`, the copy ends before that message. */
  fork: start.extend({ id, prompt, attachments, before: time.optional() }),
  /** One agent for each item. The swarm's id works wherever an agent's does. */
  swarm: start.extend({
    template: prompt,
    items: z.array(z.union([z.string(), z.record(z.string(), z.unknown())])).max(MAX_SWARM_ITEMS),
    concurrency: z.int().positive().optional(),
  }),

  workflow,
  /** Runs a script on made-up answers. It needs no model, and starts nothing. */
  dryRun: workflow.omit({ watch: true }),
  workflows: z.object({ caller }),

  ...CLIENT_TOOL_PARAMS,
  /** The delegation tools as another product's model is offered them, and a call of one. Neither waits for an agent. */
  guestTools: start.omit({ watch: true }),
  guestCall: start.omit({ watch: true }).extend({ name: z.string(), args: z.record(z.string(), z.unknown()) }),

  /** One page of records in no order; pass `next` as `after` for the following one. */
  list: z.object({ all: z.boolean().default(false), after: z.string().optional() }),
  show: z.object({ id }),
  /** One page of durable events. With `wait`, a running agent's empty page is held back until it has something, or until its live output differs from `output`. */
  log: z.object({
    id,
    cursor: z.int().nonnegative().default(0),
    wait: z.boolean().default(false),
    output: z.string().optional(),
  }),
  /** One page of a swarm's members, in the order of their ending. With `wait`, an empty page is held back for a second. */
  members: z.object({ id, cursor: z.int().nonnegative().default(0), wait: z.boolean().default(false) }),
  /** Answers when the agent has ended and its processes are gone. */
  wait: z.object({ id }),
  /** Sends `event` notifications for this agent and its descendants, or for all. Each begins with a snapshot. */
  watch: z.object({ id: id.optional() }),
  /** CPU and memory of the running agents. They are measured only when asked for. */
  resources: z.object({}),

  kill: z.object({ ids: z.union([z.array(id), z.literal('all')]), force: z.boolean().default(false) }),
  pause: z.object({ id }),
  unpause: z.object({ id }),
  /** Makes a port of a running agent's sandbox reachable on this machine's loopback, at `to` if that is given. */
  forward: z.object({ id, port, to: port.optional() }),
  send: z.object({ id, text: prompt }),
  /** As `send` while a turn runs and as `resume` otherwise, so it is never refused for coming as a turn ends. */
  say: z.object({ id, text: prompt, attachments, caller, options: runOptions.default({}) }),
  /** What it has been sent, oldest first. A fork's begin with its original's. */
  messages: z.object({ id }),
  /** Replaces older steps by a summary: before a running agent's next step, and at once for an ended one. */
  compact: z.object({ id, caller }),
  /** What a new agent, or the next turn of this one, would run with. It starts nothing. */
  preview: z.object({ id: id.optional(), caller, options: runOptions.default({}) }),
  /** Replaces the secrets in a text that a client is about to add to a prompt. */
  mask: z.object({ caller, text: z.string().max(MAX_PROMPT_CHARS) }),
  /** The aliases, or with none what the server of `model` lists. */
  models: z.object({ caller, model: z.string().optional() }),
  /** Works on an ended agent too, which hears of it when it is resumed. */
  swarmMode: z.object({ id, on: z.boolean() }),
  /** What an agent or a swarm changed. */
  diff: z.object({ id, caller, ...selection, maxWorktrees: z.int().nonnegative().optional() }),
  /** The text of an agent's patch as `diff` last wrote it, for a client that cannot read files. */
  patch: z.object({ id, cursor: z.int().nonnegative().optional() }),
  /** Merges its worktrees' changes: all of them or, on a conflict and without `markers`, none. */
  merge: z.object({ id, caller, markers: z.boolean().default(false) }),
  /** Starts a merge queue, which lands its worktrees as commits. The queue's own id works wherever an agent's does. */
  mergeQueue: start.extend({
    id,
    verify: prompt.optional(),
    branch: z.string().max(1000).optional(),
    repair: z.int().min(0).max(MAX_REPAIRS).default(0),
  }),
  /** What a merge queue has landed and left so far. */
  mergeResult: z.object({ id }),
  /** Makes real files of the dependencies in an agent's worktree. */
  worktree: z.object({ id, caller }),
  /** Takes back what it and its descendants changed: all of it or, on a conflict and without `markers`, none. */
  undo: z.object({ ...reversal, ...selection, unsure: z.enum(['take', 'leave']).optional() }),
  /** Takes back the latest `undo` of this id. */
  redo: z.object(reversal),
  /** Changes an agent's permissions, and with them its descendants'. It works on an ended agent too. */
  permissions: z.object({
    id,
    mode: z.enum(MODES).optional(),
    plan: z.boolean().optional(),
    allow: rules.optional(),
    deny: rules.optional(),
  }),
  /** The open requests of a tree, or of all agents, oldest first. */
  approvals: z.object({
    id: id.optional(),
    /** Holds the answer back while this is the id of the oldest, or with null while there is none. Only the oldest is then given. */
    whileOldest: z.string().nullable().optional(),
  }),
  /** `id` is a request's, or that of an agent with just one. */
  decide: z.object({
    id,
    decision: z.discriminatedUnion('verdict', [
      z.object({
        verdict: z.literal('approved'),
        always: z.boolean().optional(),
        save: z.boolean().optional(),
        similar: z.boolean().optional(),
      }),
      z.object({ verdict: z.literal('denied'), reason: z.string().max(MAX_PROMPT_CHARS).optional() }),
      z.object({ verdict: z.literal('answered'), answers: z.array(prompt).min(1).max(100) }),
    ]),
  }),
  /** Lists them, once the rule `remove` is gone. */
  savedRules: z.object({ caller, remove: z.object({ rule: z.string(), project: z.string().nullable() }).optional() }),
  /** Tells what a project would start. `grant` is the digest that was shown, so that nothing unseen is trusted. */
  trust: z.object({ caller, grant: z.string().optional(), revoke: z.boolean().default(false) }),
  /** Turns the web page on if it is off, and gives it `caller` for the tasks that are started there. */
  web: z.object({ caller, port: z.int().min(1).max(65_535).optional() }),
  stopWeb: z.object({}),
  skills: z.object({ caller }),
  plugins: z.object({}),
  /** Fetches a plugin and describes it. It is thrown away with the connection, unless `addPlugin` follows. */
  stagePlugin: z.object({
    caller,
    source: z.string().min(1),
    name: z.string().optional(),
    replace: z.boolean().default(false),
  }),
  addPlugin: z.object({}),
  removePlugin: z.object({ name: z.string() }),
  /** Connects to the MCP servers that a run of the caller's would use. */
  mcpServers: z.object({ caller }),
  /** Begins an OAuth login, which ends with this connection, and gives the page for the person. */
  mcpLogin: z.object({ caller, name: z.string().max(1000) }),
  /** Answers when that login is done. */
  mcpLoggedIn: z.object({}),
  mcpLogout: z.object({ caller, name: z.string().max(1000) }),
  runners: z.object({ caller }),
  /** Removes ended agents with their descendants. Only `force` removes unmerged work, here and in `prune`. */
  remove: z.object({ ids: z.array(id), force: z.boolean().default(false) }),
  /** Removes every session in which nothing runs, and whose root ended at least this long ago. */
  prune: z.object({
    olderThanMs: z.number().nonnegative().default(0),
    dryRun: z.boolean().default(false),
    force: z.boolean().default(false),
  }),
};

export type Caller = z.infer<typeof caller>;
export type ScriptChoice = z.infer<typeof script>;
export type RunOptions = z.infer<typeof runOptions>;

export interface DaemonStatus {
  running: true;
  pid: number;
  version: string;
  protocol: number;
  home: string;
  startedAt: string;
  /** Its own files have been replaced or removed, so it runs no agents. */
  needsRestart: boolean;
  /** How many are running. */
  agents: number;
  /** By all agents since local midnight, as far as their prices are known. */
  spentToday: number;
}

export interface ProjectTrust {
  root: string;
  /** Those of its files that can start programs. */
  files: { path: string; content: string }[];
  digest: string;
  /** `changed`: it was trusted when the files said something else. */
  state: 'trusted' | 'changed' | 'untrusted';
  /** What else to know before trusting it, such as the variables that its servers ask for. */
  notes?: string[];
}

export interface ResourceUse {
  /** Since the measurement before, where 100 is one core. */
  cpuPercent: number;
  /** Resident, so a page that processes share counts for each. */
  memoryBytes: number;
  processes: number;
}

export interface Resources {
  /** By id: an agent's worker and commands, without its subagents. One that has no process is left out. */
  agents: Record<string, ResourceUse>;
  /** With the agents that run in its threads. Null where there is no /proc. */
  daemon: ResourceUse | null;
}

export interface Runner {
  name: string;
  /** One with another token or another version is given no work. */
  state: 'ready' | 'draining' | 'other token' | 'other version';
  version: string;
  concurrency: number;
  /** How many it has now, counting parents that wait. */
  agents: number;
}

export interface Results {
  hello: DaemonStatus;
  status: DaemonStatus;
  stop: { interrupted: string[] };
  /** `unavailable` are the external agents that would be types, but for `why`. */
  types: { types: Omit<AgentType, 'prompt'>[]; problems: string[]; unavailable: { name: string; why: string }[] };
  run: AgentRecord;
  resume: AgentRecord;
  fork: AgentRecord;
  swarm: SwarmRecord;
  workflow: AgentRecord;
  dryRun: DryRun;
  workflows: { workflows: SavedWorkflow[]; problems: string[] };
  tools: void;
  toolResult: void;
  guestTools: { tools: McpCallerTool[] };
  guestCall: McpCallerResult;
  /** `problems` names agents whose files cannot be read. */
  list: { records: AgentRecord[]; swarms: SwarmRecord[]; problems: string[]; next: string | null };
  show: AgentRecord;
  /** `more` is false once the end is reached, and with `wait` only when the agent has ended too. */
  log: { id: string; events: DurableEvent[]; cursor: number; more: boolean; output?: string };
  /** From cursor 0 until `more` is false, every member comes once. */
  members: { records: MemberRecord[]; cursor: number; more: boolean; swarm: SwarmRecord };
  wait: AgentRecord;
  watch: null;
  resources: Resources;
  /** Those that were still running, descendants included. */
  kill: { killed: string[] };
  pause: AgentRecord;
  unpause: AgentRecord;
  forward: { id: string; port: number };
  send: AgentRecord;
  /** `started` is false if the text went to a running turn. Of the options, that takes only `swarmMode`. */
  say: { record: AgentRecord; started: boolean };
  messages: { messages: SentMessage[] };
  /** False if there was too little to summarize. */
  compact: { compacted: boolean };
  preview: Pick<AgentRecord, 'model' | 'mode'> & { contextWindow: number };
  mask: { text: string };
  models: { models: string[] };
  swarmMode: AgentRecord;
  diff: Diff;
  patch: PatchPage;
  merge: MergeResult;
  mergeQueue: AgentRecord;
  mergeResult: MergeResult;
  worktree: { root: string; warnings: string[] };
  undo: UndoResult;
  redo: UndoResult;
  permissions: AgentRecord;
  approvals: { requests: Request[] };
  decide: Request;
  /** `project` is the caller's. */
  savedRules: { project: string; rules: SavedRule[] };
  trust: ProjectTrust;
  /** `ticket` leads to `url` once, within two minutes. */
  web: { url: string; ticket: string };
  stopWeb: { wasOn: boolean };
  skills: { skills: SkillInfo[]; problems: string[] };
  plugins: { plugins: Plugin[]; problems: string[] };
  stagePlugin: Plugin;
  addPlugin: Plugin;
  removePlugin: null;
  mcpServers: McpSurvey;
  mcpLogin: { url: string };
  /** Null if the login is under the protection of the system's keychain. */
  mcpLoggedIn: { whyNoKeychain: string | null };
  mcpLogout: { wasLoggedIn: boolean };
  runners: { runners: Runner[] };
  remove: { removed: string[] };
  /** `unmerged` are the agents for whose work a session was kept. */
  prune: { removed: string[]; unmerged: string[] };
}

export type Method = keyof typeof PARAMS;
export type Params<M extends Method> = z.input<(typeof PARAMS)[M]>;

/** The daemon's methods as a client calls them. */
export type DaemonApi = { [M in Method]: (params: Params<M>) => Results[M] };

/** What the daemon tells a watching client. */
export interface ClientApi {
  event(params: { agentId: string; event: AgentEvent }): void;
  /** The client read too slowly and missed events: forget what is running. Fresh snapshots follow. */
  reset(params: object): void;
}

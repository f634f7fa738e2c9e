// What a worker and the daemon say to each other. The history stays in the daemon, so only what is new travels.
import type { ToolResult } from '../domain/message.ts';
import type { Mark } from '../domain/process-scope.ts';
import type { Outcome } from '../domain/record.ts';
import type { Stream } from '../domain/shell.ts';
import type { Withheld } from '../domain/withheld.ts';
import type { Masking } from '../node/masking/masker.ts';
import type { Frame } from './peer.ts';

/** A worker serves many turns, so each frame says which one it is about, and a stale one is ignored. */
export interface Envelope {
  turn: string;
  frame: Frame;
}

/** A worker's first message. */
export const READY = 'ready';

export interface Job {
  cwd: string;
  /** For its commands. */
  env: Record<string, string>;
  mark: Mark;
  /** Null for a node that has no model. Its worker only waits for `runCommand`. */
  loop: Loop | null;
}

export interface Loop {
  /** Set when the agent has no history yet, and the worker is to send `open`. */
  opening: { wantsGitContext: boolean } | null;
  maxSteps: number;
  /** Above 1 when it takes over a turn from a worker that was lost. */
  firstStep?: number;
  /** A shorter answer is asked for again, once. */
  summaryMinChars: number;
  /** What the answer must satisfy. */
  schema?: Record<string, unknown>;
}

export interface Surroundings {
  gitContext: string;
}

export interface PlannedCall {
  name: string;
  arguments: string;
  concurrent: boolean;
}

export interface Reply {
  textLength: number;
  /** Sent only when there is a schema to check it against. */
  text?: string;
  /** Why a reply without calls is no answer: what to tell the model, and the user if it stays so. */
  flaw?: { advice: string; error: string };
  calls: PlannedCall[];
}

/** How the turn ends if the answer is accepted, and what to tell the model if it gets another try. */
export interface CheckedAnswer {
  outcome: Outcome;
  objection?: string;
}

/** Where `FetchURL` may go. */
export interface Reach {
  /** Hosts, with or without a port, and address ranges that may be fetched although they are not public. */
  allowPrivate: string[];
  /** False where permission was for this host alone. */
  mayChangeHost: boolean;
}

/** Leave to run a call, with its checked arguments. */
export interface Grant {
  /** Of a worktree's set-up command, which comes before all others on a new runner. */
  isSetUp?: boolean;
  /** Of a call of agentd's own that is no command: the file tool that it is for. */
  tool?: string;
  args: unknown;
  /** The most characters that the result may have, notes included. It is small when the context is nearly full. */
  maxChars: number;
  /** Where output that is too long for the context goes. Its folder may not exist yet. */
  outputPath: string;
  /** For a command of agentd's own whose stdout and stderr are wanted apart: their files. An empty one is not made. */
  streams?: Record<Stream, string>;
  /** For a command that is to run in the background. */
  taskId?: string;
  /** For a foreground command: the task that it becomes if it leaves something running. */
  spare?: { taskId: string; outputPath: string };
  /** Each path of the call, with the real path that was judged for it. Left out where any path would be permitted. */
  judged?: [path: string, real: string][];
  /** By resolved path, each file's stamp when it passed the conflict check, or null if there was no such file. */
  checked?: Record<string, string | null>;
  /** The program and arguments that confine a command, which follows them. */
  sandbox?: string[];
  /** Nothing in that sandbox can change the workspace, so it may serve one command after another. */
  isSandboxReusable?: boolean;
  /** The program and arguments that put a command into its agent's network, and the variables that name the proxy. */
  network?: { argv: string[]; env: Record<string, string> };
  /** Added to a command's environment. */
  env?: Record<string, string>;
  /** Regular expressions for the resolved paths that a search must not show. */
  hidden?: string[];
  reach?: Reach;
  masking?: Masking;
  withheld?: Withheld;
  /** The logins of the user's registries, for a sandboxed command. */
  netrc?: string;
  /** A runner has secrets of its own. `named` are the call's paths or script, and `rules` come with a command. */
  forRunner?: { isReadOnly: boolean; named: string[]; rules?: Record<'deny' | 'granted' | 'ask' | 'allow', string[]> };
}

export interface CallResult extends ToolResult {
  /** The grant's spare id, if it was used. */
  leftRunning?: string;
  /** If the grant has `streams`, and they are saved: the exit code, or null if it was killed, and the same in words. */
  exit?: { code: number | null; status: string };
}

export interface DaemonLink {
  open(params: Surroundings): void;
  /** Asks the model, after giving it any waiting messages and the loop's own `note`. */
  step(params: { note?: string }): Reply;
  /** A result instead of a grant means that the daemon refused the call or ran it itself. */
  beginCall(params: { index: number }): { grant: Grant } | { result: ToolResult };
  /** The masked end of what the foreground command has printed. A worker runs one at a time. */
  output(params: { text: string }): void;
  endCall(params: { index: number; result: CallResult }): void;
  /** False when there is more for the model to hear, which may take until a background agent ends. */
  finish(params: { outcome: Outcome }): boolean;
  group(params: { id: number; alive: boolean; taskId?: string }): void;
  commandEnded(params: { taskId: string; status: string }): void;
}

export interface WorkerLink {
  run(job: Job): void;
  /** A command of agentd's own, whose `args` are those of `Bash`, or of the grant's `tool`. It may come at any time after `run`. */
  runCommand(grant: Grant): CallResult;
  /** Not for the daemon to work out, since a schema's patterns can take any time. */
  checkAnswer(params: { schema: Record<string, unknown>; text: string }): CheckedAnswer;
  setPaused(params: { paused: boolean }): void;
  /** Drops the turn, and answers once its commands have been reaped. */
  close(params: object): void;
}

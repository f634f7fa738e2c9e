/**
 * An environment variable that every process of an agent inherits. `variable` is unique to one run of a daemon.
 * `value` is a path: `<agent>.<turn>` for a turn, and `<agent>.<turn>/<command>` for one of its commands.
 */
export interface Mark {
  variable: string;
  value: string;
}

export const MARK_PREFIX = 'AGENTD_MARK_';

/** The processes that belong to a daemon, a turn or a command. */
export interface ProcessScope {
  /** Matches this value and those below it. An empty value matches all of a daemon's. */
  mark: Mark;
  /** Groups that its commands lead, which find a process that has dropped its environment. */
  groups: Set<number>;
  /** The task, if any, that leads each group. macOS hides the marks of its own programs, so a task needs its group. */
  tasks?: Map<number, string>;
  /** From `currentTick`. No older process is looked at. */
  since: number;
}

/** A program that a tool starts. */
export interface Launch {
  program: string;
  args: string[];
  cwd: string;
  /** Added to the turn's environment. */
  env?: Record<string, string>;
  /** Added to the end of the PATH. */
  path?: string[];
  /** Without it, stdin is closed. */
  input?: string;
  /** Names it in its mark, by which a task is stopped. */
  taskId?: string;
  timeoutMs?: number;
  signal?: AbortSignal;
}

export type StopReason = 'timeout' | 'cancelled' | 'unwanted';

export interface ProgramEnd {
  code: number | null;
  stderr: string;
  stopped: StopReason | undefined;
}

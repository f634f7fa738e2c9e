/**
 * An environment variable that every process of an agent inherits. `variable` is unique to one run of a daemon.
 * `value` is a path: `<agent>.<attempt>` for a turn, and `<agent>.<attempt>/<command>` for one of its commands.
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
  /** In the system's clock ticks. No older process is looked at. */
  since: number;
}

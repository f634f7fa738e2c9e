// A shell node runs one command for a workflow.

export interface ShellCommand {
  script: string;
  /** The user wrote it, so it is not judged. */
  isUsers: boolean;
  /** Relative to the node's folder. */
  cwd?: string;
}

export type Stream = 'stdout' | 'stderr';

export interface ShellOutput {
  /** Null if it was killed, as at its timeout. */
  code: number | null;
  stdout: string;
  stderr: string;
}

export type ShellEvent =
  /** It is permitted, and from here on may have had an effect. */
  | { type: 'shell.started' }
  /** It has run to its end or its timeout, and its output is saved. */
  | { type: 'shell.ended'; code: number | null };

// The check that an agent's answer has to pass.
import { AgentdError } from './errors.ts';
import { oneLine } from './truncate.ts';
import type { Submodule } from './workspace.ts';

export const DEFAULT_VERIFY_TRIES = 5;
/** The file, among an agent's saved output, that holds the latest try's. */
export const CHECK_OUTPUT = 'verify.txt';
export const MAX_CHECK_CHARS = 10_000;
export const MAX_PROTECT_GLOBS = 100;
export const MAX_GLOB_CHARS = 1000;

/** A command, kept together with who wrote it. */
export interface Check {
  command: string;
  /** Only the user's runs unjudged. `type` is an agent file that does not speak for the user, such as a project's. */
  by: 'user' | 'type' | 'model';
}

/** How the latest turn's check stands. */
export interface Verified {
  /** Null where files are protected and nothing is run. */
  command: string | null;
  /** True only while the agent has done nothing since. */
  passed: boolean;
  tries: number;
}

/** The stored files that protected ones are compared with, for an agent that has no worktree of its own. */
export interface ProtectedStart {
  root: string;
  tree: string;
  isRepository: boolean;
  submodules?: Submodule[];
  /** A stored tree that has the files of the submodules. */
  supplied?: string;
  at: string;
}

/** A model may give a check, and change one that a model gave. It may not replace any other. */
export function checkMayReplace(earlier: Check | null | undefined, asked: Check | null | undefined): void {
  if (asked?.by !== 'model' || !earlier || earlier.by === 'model') return;
  throw new AgentdError(
    'refused',
    `That agent already has a check, which you cannot replace: ${oneLine(earlier.command, 200)}. Leave out verify.`,
  );
}

export const describeCheck = ({ command }: Pick<Verified, 'command'>): string =>
  command === null ? 'protected files are unchanged' : oneLine(command, 200);

export const hasCheck = ({ verify, protect = [] }: { verify?: Check | null; protect?: string[] }): boolean =>
  Boolean(verify) || protect.length > 0;

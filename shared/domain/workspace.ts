/** A file's content as an agent last knew it. */
export interface SeenFile {
  /** Absolute, with links resolved. */
  path: string;
  version: string;
  /** In milliseconds since the epoch. */
  at: number;
}

/** A folder of files, and where git keeps its index and its objects. */
export interface Checkout {
  root: string;
  gitDir: string;
  commonDir: string;
  /** For a worktree with a git folder of its own: the user's git folder, whose objects it borrows. */
  lender?: string;
}

/** A submodule of a worktree, at any depth. It has a git folder of its own, as the worktree does. */
export interface Submodule extends Checkout {
  /** The commit that it started on. */
  head: string;
}

export interface Worktree extends Checkout {
  /** `open` is in use, or was not looked at when its turn ended. In the last two states the folder is gone. */
  state: 'open' | 'unmerged' | 'merged' | 'unchanged';
  /** The root of the user's checkout. */
  origin: string;
  /** The commit that it started on. */
  head: string;
  /** The stored tree that its changes are measured from. One of 0.1.0 has only `base`, a tree of the user's repository. */
  start?: string;
  base?: string;
  submodules?: Submodule[];
  /** The stored tree of its other files that are not the agent's: those of submodules, `.worktreeinclude` and the set-up. */
  supplied?: string;
  /** Until the set-up command's changes have been told from the agent's, the stored trees from before it began. */
  beforeSetUp?: { tree: string; checkpoint: string };
  isSetUp?: boolean;
  createdAt: string;
}

/** The most that a record lists. Diffs and merges have no such limit. */
export const MAX_CHANGED_FILES = 1000;

/** Whether its folder is there, and may hold work. */
export const isKept = (worktree: Worktree | undefined): worktree is Worktree & { state: 'open' | 'unmerged' } =>
  worktree?.state === 'open' || worktree?.state === 'unmerged';

export interface MergeResult {
  /** The agents whose changes were merged. */
  merged: string[];
  files: string[];
  /** Of a merge queue: the commits that it made, oldest first. */
  commits: { id: string; commit: string }[];
  /** Without a queue, and unless markers were asked for, one of these means that nothing was merged. */
  conflicts: { id: string; files: string[]; reason?: string; isRepairable?: boolean }[];
  /** What a queue refused for another reason than a conflict. `output` is the file with what a failed check printed. */
  rejected: { id: string; reason: string; output?: string; isRepairable?: boolean }[];
  /** Repositories inside a worktree, which cannot be merged and keep it from being removed. */
  kept: string[];
  /** The folders that now hold what git ignored in the worktrees. */
  saved: string[];
  /** What else was not merged or saved, and what to do about it. */
  warnings: string[];
  /** Descendants that did not complete, or that were still `queued` when a queue was stopped. Their worktrees stay. */
  skipped: { id: string; status: string }[];
}

/**
 * What a sandboxed command may change. `look` is for one read-only command of an agent that may write: it changes
 * nothing in the workspace, but sees the /tmp and the caches of that agent's other commands.
 */
export type SandboxAccess = 'read-only' | 'look' | 'workspace';

/** What the user's deny rules keep from sandboxed commands. */
export type DeniedPaths = Record<'unreadable' | 'unwritable', string[]>;

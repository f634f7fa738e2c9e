// What agents changed in a person's files, as the journal and clients know it. The content is in the checkpoint store.

/** A node's turn and step, both counted from 1 over its whole life. */
export interface Moment {
  turn: number;
  step: number;
}

/** All of a node's work, or one turn or step of it, with what its descendants were set to do then. */
export interface Selection extends Partial<Moment> {
  /** Only what was changed from this time on, in ISO 8601. */
  since?: string;
  /** Of a fork in a shared checkout: also what its originals had changed when it was made. */
  withOriginals?: boolean;
}

/** What one call, or one merge, changed in one folder. */
export interface ChangeSet {
  /** Microseconds since the epoch. Only agents that share a set have the same number. */
  order: number;
  root: string;
  /** The stored object that says what changed. */
  delta: string;
  /** By id, for the agent and its running ancestors. */
  moments: Record<string, Moment>;
  /** How many files it has, and the first few, relative to `root`. */
  count: number;
  files: string[];
  /** Set if commands of several agents ran at the time, and any of them may have done it. */
  suspects?: string[];
  /** It changed while no call of the agent ran, or in another agent's workspace, so someone else may have done it. */
  isUnsure?: true;
  /** Of a merge: the stored object that says what the agent had changed in its worktree. */
  work?: string;
}

export interface Undo {
  order: number;
  /** The node that the person named. Only its journal has `parts`, from which `redo` works. */
  id: string;
  /** The change sets, of the node whose journal this is in, that were taken back. */
  sets: number[];
  parts?: { root: string; delta: string }[];
  /** The nodes whose journals it is in. */
  nodes?: string[];
}

export interface UndoOptions extends Selection {
  dryRun?: boolean;
  /** Goes on despite conflicts, and leaves conflict markers. */
  markers?: boolean;
  /** What to do with changes that may be someone else's. Without it they stop the undo. */
  unsure?: 'take' | 'leave';
}

/** Of `undo` and `redo`. Paths are absolute. */
export interface UndoResult {
  /** False after a dry run or a conflict, and if there was nothing to do. */
  isApplied: boolean;
  /** What has changed, or would. */
  files: string[];
  /** `HEAD`, the names of branches, and `stash`. */
  refs: string[];
  /** Unless markers were asked for, one of these means that nothing has changed. */
  conflicts: string[];
  /** The files and refs that a person or one of these `agents` may have changed. Any also means that nothing has. */
  unsure: { files: string[]; agents: string[] };
  notes: string[];
}

export interface ChangedFile {
  path: string;
  /** Lines. Null for a binary file. */
  added: number | null;
  removed: number | null;
}

export interface Patch {
  /** The agent or swarm whose changes these are. */
  id: string;
  /** The file that holds the patch. */
  path: string;
  /** Relative to the folder in which the patch applies. */
  files: ChangedFile[];
  /** It is the work in the worktree of `id`, which waits for a merge. */
  isUnmerged?: true;
  /** Of a worktree: it differs whenever the work there does. */
  digest?: string;
  /** Which node changed which files, as far as checkpoints tell. */
  authors?: { id: string; files: string[] }[];
}

/** At most a mebibyte of a patch. */
export interface PatchPage {
  text: string;
  /** The text ends inside a file. */
  isCut: boolean;
  /** The cursor at which the next file begins, if there is one. */
  next?: number;
}

export interface Diff {
  patches: Patch[];
  /** The worktrees that were not looked at, with the files that their owners' records list. */
  unread?: { id: string; files: string[] }[];
  /** What has changed and is in no patch. */
  notes: string[];
}

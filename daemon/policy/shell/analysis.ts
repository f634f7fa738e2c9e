/** One simple command of a script, wherever it stands: in a pipeline, a substitution, or behind `env` or `xargs`. */
export interface SimpleCommand {
  /** Its words without their quotes, joined by spaces. A word that is known only at run time stays as it was typed. */
  text: string;
  readOnly: boolean;
}

/** What a shell grammar shows of a script. */
export interface Analysis {
  commands: SimpleCommand[];
  /** What it does beyond `commands`, which no rule on commands can allow: a redirect to a file, `PATH=`, bad syntax. */
  beyondCommands: string | null;
  /** Why it may change something, in words for the model. Null if it cannot. */
  whyNotReadOnly: string | null;
  /** Literal words and redirect targets that may name a file, as typed but for quotes. */
  paths: string[];
  /** The first git command that would take away the uncommitted work of others. `stash` does so across worktrees too. */
  discards: 'stash' | 'reset --hard' | 'checkout' | 'restore' | 'clean' | null;
}

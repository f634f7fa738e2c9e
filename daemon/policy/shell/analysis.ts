import type { Word } from './word.ts';

/** One simple command of a script, wherever it stands: in a pipeline, a substitution, or behind `env` or `xargs`. */
interface SimpleCommand {
  /** Its words without their quotes, joined by spaces. A word that is known only at run time stays as it was typed. */
  text: string;
  words: Word[];
  readOnly: boolean;
}

/** What a shell grammar shows of a script. */
export interface Analysis {
  commands: SimpleCommand[];
  /** False if it could not be parsed whole, so that it may hold other commands. */
  isComplete: boolean;
  /** Why no permission rule for commands can allow it, such as a redirect to a file, `PATH=` or bad syntax. */
  whyRulesCannotAllow: string | null;
  /** Why it may change something, in words for the model. Null if it cannot. */
  whyNotReadOnly: string | null;
  /** Literal words and redirect targets that may name a file, as typed but without quotes. */
  paths: string[];
  /** The first git command that would discard other agents' uncommitted work. `stash` affects other worktrees too. */
  discards: 'stash' | 'reset --hard' | 'checkout' | 'restore' | 'clean' | null;
}

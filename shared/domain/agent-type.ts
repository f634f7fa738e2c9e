/** A kind of agent, fully resolved. Each agent stores a copy, so that editing a file never changes a started one. */
export interface AgentType {
  name: string;
  description: string;
  whenToUse: string;
  prompt: string;
  /** The whitelist. */
  tools: string[];
  /** True when nothing that it does may change a file. */
  readOnly: boolean;
  /** Patterns such as `git diff *`. With these, its shell runs nothing else. */
  commands?: string[];
  model: string | null;
  /** The types that it may start, or `*` for all that cannot themselves delegate. */
  subagents: string[] | '*';
  background: boolean;
  /** The file's path, or `builtin`. */
  source: string;
  warnings: string[];
}

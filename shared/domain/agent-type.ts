import type { Isolation, Mode } from './record.ts';

/** Where a type's file was found. `option` is `--agent-file`. */
export type Origin = 'option' | 'project' | 'user' | 'plugin' | 'builtin';

/** The `hooks` of an agent file or a skill. */
export interface OwnHooks {
  /** The file that declares them. */
  source: string;
  origin: Origin;
  /** As JSON. For a project's file, this is what the user trusts. */
  declared: string;
}

/** A kind of agent, fully resolved. Each agent stores a copy, so that editing a file never changes a started one. */
export interface AgentType {
  name: string;
  description: string;
  whenToUse: string;
  prompt: string;
  /** The name of the external agent that does its work, in place of agentd's own loop and tools. */
  external?: string;
  /** The whitelist. */
  tools: string[];
  /** True when nothing that it does may change a file. */
  readOnly: boolean;
  /** Patterns such as `git diff *`. With these, its shell runs nothing else. */
  commands?: string[];
  /** The MCP servers that it names. */
  mcpServers?: string[];
  /** Entries such as `mcp__server__tool` or `mcp__server`, as typed. */
  mcpTools?: string[];
  disallowedMcpTools?: string[];
  /** Its file's, and those of the files that it extends. */
  hooks?: OwnHooks[];
  /** A configured alias, or for an external agent one of its own models. */
  model: string | null;
  /** It gets its parent's model even where `subagent_model` is set. */
  inheritsModel?: boolean;
  reasoningEffort?: string;
  maxSteps?: number;
  timeoutMs?: number;
  budgetTokens?: number;
  budgetCost?: number;
  /** The loosest mode that it runs in. */
  mode?: Mode;
  isolation?: Isolation;
  worktree?: boolean;
  /** Its check, with the file that declares it. */
  verify?: { command: string; source: string; origin: Origin };
  verifyTries?: number;
  protect?: string[];
  /** The types that it may start, or `*` for all that cannot themselves delegate. */
  subagents: string[] | '*';
  background: boolean;
  /** The file's path, or `builtin`. */
  source: string;
  origin: Origin;
  warnings: string[];
}

import { spellingOf } from '../tool-aliases.ts';

/** Each key, with what other products call it. */
const KEYS = {
  name: [],
  description: [],
  whenToUse: [],
  extend: ['extends'],
  override: [],
  disable: [],
  prompt: ['developer_instructions'],
  promptPath: ['system_prompt_path'],
  promptArgs: ['system_prompt_args'],
  tools: [],
  allowedTools: [],
  disallowedTools: ['exclude_tools'],
  subagents: [],
  model: [],
  reasoningEffort: ['model_reasoning_effort', 'effort'],
  maxTurns: ['max_steps', 'steps'],
  timeout: [],
  budgetTokens: [],
  budgetCost: [],
  permissionMode: [],
  permission: [],
  sandboxMode: [],
  readOnly: [],
  isolation: [],
  background: [],
  mcpServers: [],
  hooks: [],
  verify: [],
  verifyTries: [],
  protect: [],
} satisfies Record<string, string[]>;

export type Key = keyof typeof KEYS;

const BY_SPELLING = new Map(
  Object.entries(KEYS).flatMap(([key, others]) => [key, ...others].map((name) => [spellingOf(name), key as Key])),
);

export const keyNamed = (name = ''): Key | undefined => BY_SPELLING.get(spellingOf(name));

/** Other products' keys that have no meaning here. They are ignored without a warning. */
export const IGNORED_KEYS = new Set(
  'color mode temperature top_p hidden version author tags category license nickname_candidates'
    .split(' ')
    .map(spellingOf),
);

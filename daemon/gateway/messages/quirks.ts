import type { CompletionRequest } from '../contract.ts';
import type { BaseDialect } from '../history.ts';
import { type Quirk, TYPED_SCHEMAS } from '../wire-api.ts';

const NOT_TAKEN = /unsupported|not (support|permitted|allowed)|unknown|unrecognized|does not match any/i;

const hasEffort = ({ model }: CompletionRequest) => model.reasoningEffort !== undefined;

export const QUIRKS = {
  /** Recent models tie thinking to all that came before it, which compaction changes. They can be told to skip it. */
  dropStaleThinking: { signs: [/prefix_mismatch_behavior/] },
  /** Thinking that the server cannot verify, or a history from another model that lacks it. */
  noReasoning: {
    signs: [
      /thinking/,
      /signature|cannot be modified|invalid \W*data|must start with|expected \W*thinking|block_binding/i,
    ],
    passing: true,
  },
  /** Older models take a number of tokens to think with, and no effort. */
  thinkingBudget: { signs: [/adaptive|output_config|effort/, NOT_TAKEN], applies: hasEffort },
  noEffort: { signs: [/thinking/, NOT_TAKEN], applies: hasEffort },
  noBreakpoints: { signs: [/cache_control/] },
  /** Another server's ids can repeat. */
  ownIds: { signs: [/tool_use/, /\bids?\b/, /unique|duplicate|too long/i] },
  typedSchemas: TYPED_SCHEMAS,
} satisfies Record<string, Quirk>;

export type Dialect = BaseDialect<keyof typeof QUIRKS>;

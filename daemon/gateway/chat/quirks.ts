// Where servers want opposite things, a request starts plain and adapts to the refusal.
import { NO_CACHE_KEY, wantsBreakpoints } from '../cache-hints.ts';
import type { BaseDialect } from '../history.ts';
import { NO_TOOL_CHOICE, type Quirk, TYPED_SCHEMAS, UNWANTED } from '../wire-api.ts';

export const QUIRKS = {
  /** Moonshot, DeepSeek: every reply needs `reasoning_content`, also one that came without. */
  reasoningRequired: { signs: [/reasoning_content/, /missing|must be passed back/] },
  /** Groq: reasoning must not come back. */
  noReasoning: { signs: [/reasoning_(content|details)|['"`]reasoning\\?['"`]/, UNWANTED] },
  /** Gemini: calls need a signature, also those that another model made. */
  signatureRequired: { signs: [/missing a thought_signature/] },
  /** Mistral wants ids of nine letters and digits; others want them short, or never repeated. */
  ownIds: { signs: [/tool.?(call|use)/i, /(\b|_)ids?\b/i, /length of 9|"3280"|duplicate|unique|too long|pattern/i] },
  /** Mistral, Gemma: a user message cannot follow a tool result. */
  replyAfterResults: { signs: [/role \W*user\W* after role \W*tool|roles must alternate/i] },
  /** OpenAI's reasoning models have renamed `max_tokens`. */
  maxCompletionTokens: { signs: [/use \W*max_completion_tokens/i] },
  /** vLLM counts the output limit against the window, and Groq against its tokens a minute. */
  noOutputLimit: {
    signs: [
      /maximum context length|Limit \d+, Requested/,
      /max_(completion_)?tokens|[1-9]\d* (in the completion|output tokens)|Requested \d/,
    ],
    applies: ({ model }) => model.maxOutputTokens !== undefined,
    passing: true,
  },
  /** An agent file may set an effort for a model that does not reason. */
  noEffort: { signs: [/reasoning_effort/, UNWANTED], applies: ({ model }) => model.reasoningEffort !== undefined },
  /** A breakpoint goes in a list of parts, and some servers take only text. */
  noBreakpoints: {
    signs: [/cache_control|content.{0,80}(must be|should be|expected).{0,20}string/i],
    applies: ({ model }) => wantsBreakpoints(model),
  },
  noCacheKey: NO_CACHE_KEY,
  typedSchemas: TYPED_SCHEMAS,
  noToolChoice: NO_TOOL_CHOICE,
  noStreamOptions: { signs: [/stream_options|include_usage/, UNWANTED] },
  /** Gemini knows only part of JSON Schema. */
  plainSchemas: { signs: [/function_?declarations|additionalProperties|should be non-empty for OBJECT/i] },
} satisfies Record<string, Quirk>;

export type Dialect = BaseDialect<keyof typeof QUIRKS>;

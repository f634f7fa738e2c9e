// Where servers want opposite things, a request starts plain and adapts to the refusal.
import { NO_TOOL_CHOICE, type Quirk, UNWANTED } from '../wire-api.ts';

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
  noToolChoice: NO_TOOL_CHOICE,
  noStreamOptions: { signs: [/stream_options|include_usage/, UNWANTED] },
  /** Gemini knows only part of JSON Schema. */
  plainSchemas: { signs: [/function_?declarations|additionalProperties|should be non-empty for OBJECT/i] },
} satisfies Record<string, Quirk>;

/** Everything besides the messages themselves that decides how they are written. */
export interface Dialect extends Partial<Record<keyof typeof QUIRKS, boolean>> {
  origin: string;
  vision: boolean;
}

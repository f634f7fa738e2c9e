import { NO_CACHE_KEY } from '../cache-hints.ts';
import type { BaseDialect } from '../history.ts';
import { NO_TOOL_CHOICE, type Quirk, TYPED_SCHEMAS, UNWANTED } from '../wire-api.ts';

export const QUIRKS = {
  /** OpenAI's models without reasoning refuse to be asked for it. */
  noInclude: { signs: [/encrypted content is not supported|"param":"include|['"`]include\\?['"`]/i] },
  /** OpenAI gives summaries of reasoning only to verified organisations. */
  noSummary: { signs: [/reasoning\.summary|reasoning summar/i] },
  noCacheKey: NO_CACHE_KEY,
  typedSchemas: TYPED_SCHEMAS,
  noToolChoice: NO_TOOL_CHOICE,
  noStore: { signs: [/['"`]store\\?['"`]/, UNWANTED] },
  /** Reasoning sealed under another key, or that a proxy has mangled. Other conversations' may be sound. */
  noReasoning: {
    signs: [/invalid_encrypted_content|encrypted content .*could not be|items are not persisted|without its required/i],
    passing: true,
  },
  /** Another server's ids can be too long, or repeat. */
  ownIds: { signs: [/call_id/, /too long|duplicate|unique|pattern/i] },
} satisfies Record<string, Quirk>;

export type Dialect = BaseDialect<keyof typeof QUIRKS>;

import { NO_TOOL_CHOICE, type Quirk, UNWANTED } from '../wire-api.ts';

export const QUIRKS = {
  /** OpenAI's models without reasoning refuse to be asked for it. */
  noInclude: { signs: [/encrypted content is not supported|"param":"include|['"`]include\\?['"`]/i] },
  /** OpenAI gives summaries of reasoning only to verified organisations. */
  noSummary: { signs: [/reasoning\.summary|reasoning summar/i] },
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

/** Everything besides the messages themselves that decides how they are written. */
export interface Dialect extends Partial<Record<keyof typeof QUIRKS, boolean>> {
  origin: string;
  vision: boolean;
}

import { cutMiddle } from '../../shared/domain/truncate.ts';
import { estimateTokens } from '../../shared/domain/usage.ts';
import type { Turn } from './turn.ts';

/** Fewer than in prose, since code and numbers take more tokens. */
const SAFE_CHARS_PER_TOKEN = 3;

export const windowOf = (turn: Turn): number => turn.services.gateway.contextWindow(turn.model);

export const cutToTokens = (text: string, tokens: number): string =>
  cutMiddle(text, Math.floor((text.length * tokens) / Math.max(1, estimateTokens(text))));

/** The characters that may be added to the context at once: half of what is free. */
export const roomOf = (turn: Turn): number =>
  Math.floor((Math.max(0, windowOf(turn) - turn.agent.history.tokens) / 2) * SAFE_CHARS_PER_TOKEN);

import type { Message } from '../../../../shared/domain/message.ts';
import { estimateTokens } from '../../../../shared/domain/usage.ts';
import type { OfferedTool } from '../../../gateway/contract.ts';
import { tokensOf } from '../../../journal/history.ts';
import { cutToTokens, windowOf } from '../../../runtime/context-window.ts';
import type { Turn } from '../../../runtime/turn.ts';
import { openingAfter } from '../summary.ts';
import { summarize } from './summarize.ts';

/** Each is a share of the window. */
const LARGEST_RESERVE = 0.4;
const KEPT_SHARE = 0.2;
const SMALLEST_GAIN = 0.1;
const SUMMARY_SHARE = 0.15;

/** The system prompt and the first request. */
const FIRST_STEP = 2;

/** `overflow` and `everything` follow a refusal by the server, whose word counts for more than our estimate. */
export type Cause = 'crowded' | 'asked' | 'overflow' | 'everything';

export function isCrowded(turn: Turn): boolean {
  const { compactionRatio, compactionReserveTokens } = turn.setting.config.limits;
  const window = windowOf(turn);
  const { tokens } = turn.agent.history;
  return (
    tokens >= window * compactionRatio || window - tokens < Math.min(compactionReserveTokens, window * LARGEST_RESERVE)
  );
}

/** Replaces the older steps by a summary. False if that would gain too little. */
export async function compact(turn: Turn, cause: Cause, tools?: readonly OfferedTool[]): Promise<boolean> {
  const { agent } = turn;
  const { messages, tokens } = agent.history;
  const estimate = sumTokens(messages);
  // Sizes below are estimates, so the window is measured in those too.
  const window = Math.min(windowOf(turn) * Math.min(1, estimate / tokens), cause === 'crowded' ? Infinity : estimate);
  const cut = cause === 'everything' ? messages.length : firstKept(messages, window * KEPT_SHARE);
  const gain = sumTokens(messages.slice(FIRST_STEP, cut));
  if (gain === 0 || (cause === 'crowded' && gain < window * SMALLEST_GAIN)) return false;

  await turn.hooks?.beforeCompaction();
  const summary = await summarize(turn, messages.slice(1, cut), tools);
  const kept = messages.slice(cut);
  const bounded = cutToTokens(summary, windowOf(turn) * SUMMARY_SHARE);
  const opening = openingAfter(turn, bounded, kept);
  const left = sumTokens([...messages.slice(0, 1), ...kept]) + estimateTokens(opening);
  turn.signal.throwIfAborted();
  agent.write({ type: 'context.compacted', summary: opening, kept: kept.length, tokens: left });
  return true;
}

/** Where the recent steps that fit begin. Never at a result, which would be parted from its call. */
function firstKept(messages: readonly Message[], allowance: number): number {
  let cut = messages.length;
  let used = 0;
  for (const [back, message] of messages.slice(FIRST_STEP).toReversed().entries()) {
    used += tokensOf(message);
    // The model has not yet seen the last step's results, so that step gets more room.
    if (used > (cut === messages.length ? allowance * 2 : allowance)) break;
    if (message.role !== 'tool') cut = messages.length - 1 - back;
  }
  return cut;
}

const sumTokens = (messages: readonly Message[]): number =>
  messages.reduce((sum, message) => sum + tokensOf(message), 0);

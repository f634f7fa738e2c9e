import type { Message } from '../../shared/domain/message.ts';
import { cutMiddle } from '../../shared/domain/truncate.ts';
import { estimateTokens } from '../../shared/domain/usage.ts';
import { ModelError } from '../gateway/contract.ts';
import { tokensOf } from '../registry/history.ts';
import { chargeAncestors } from '../supervisor/budget.ts';
import type { Turn } from '../supervisor/turn.ts';
import { promptText } from './prompts.ts';
import { askModel } from './request.ts';
import { windowOf } from './room.ts';
import { openingAfter } from './summary.ts';

/** Each is a share of the window. */
const LARGEST_RESERVE = 0.4;
const KEPT_SHARE = 0.2;
const SMALLEST_GAIN = 0.1;
const TRANSCRIPT_SHARE = 0.7;
const SUMMARY_SHARE = 0.15;

const SUMMARY_TRIES = 4;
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
export async function compact(turn: Turn, cause: Cause): Promise<boolean> {
  const { agent } = turn;
  const { messages, tokens } = agent.history;
  const estimate = sumTokens(messages);
  // Sizes below are estimates, so the window is measured in those too.
  const window = Math.min(windowOf(turn) * Math.min(1, estimate / tokens), cause === 'crowded' ? Infinity : estimate);
  const cut = cause === 'everything' ? messages.length : firstKept(messages, window * KEPT_SHARE);
  const gain = sumTokens(messages.slice(FIRST_STEP, cut));
  if (gain === 0 || (cause === 'crowded' && gain < window * SMALLEST_GAIN)) return false;

  await turn.hooks?.beforeCompaction();
  const summary = await summarize(turn, messages.slice(1, cut));
  const kept = messages.slice(cut);
  const bounded = cutToTokens(summary, windowOf(turn) * SUMMARY_SHARE);
  const opening = openingAfter(agent.history, bounded, kept);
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

/** The steps go as one text, since servers refuse tool messages in a request that offers no tools. */
async function summarize(turn: Turn, older: readonly Message[]): Promise<string> {
  let transcript = cutToTokens(older.map(transcribe).join('\n\n'), windowOf(turn) * TRANSCRIPT_SHARE);
  for (let tries = 1; ; tries++) {
    const messages: Message[] = [
      { role: 'system', content: promptText('compaction') },
      { role: 'user', content: transcript },
    ];
    try {
      const { message, spend } = await askModel(turn, { messages, tools: [], purpose: 'compacting' });
      turn.agent.write({ type: 'spend.own', spend });
      chargeAncestors(turn, spend);
      if (message.content.trim()) return message.content;
      if (tries === SUMMARY_TRIES)
        throw new ModelError('model_error', 'The model gave no summary of its full context.');
    } catch (error) {
      if (!(error instanceof ModelError && error.kind === 'overflow') || tries === SUMMARY_TRIES) throw error;
      transcript = cutMiddle(transcript, transcript.length / 2);
    }
  }
}

function transcribe(message: Message): string {
  if (message.role === 'tool') return `[result of ${message.name}]\n${message.content}`;
  const calls =
    message.role === 'assistant' ? message.calls.map((call) => `[call] ${call.name} ${call.arguments}`) : [];
  return [`[${message.role}]`, message.content, ...calls].filter(Boolean).join('\n');
}

const sumTokens = (messages: readonly Message[]): number =>
  messages.reduce((sum, message) => sum + tokensOf(message), 0);

const cutToTokens = (text: string, tokens: number): string =>
  cutMiddle(text, Math.floor((text.length * tokens) / Math.max(1, estimateTokens(text))));

import type { Message } from '../../../../shared/domain/message.ts';
import { note, unframed } from '../../../../shared/domain/notes.ts';
import { listTodos } from '../../../../shared/domain/record.ts';
import { estimateTokens } from '../../../../shared/domain/usage.ts';
import type { OfferedTool } from '../../../gateway/contract.ts';
import { tokensOf } from '../../../journal/history.ts';
import { askModel, type ModelContext, windowOf } from '../../../runtime/model.ts';
import { isTaskRunning } from '../../../runtime/tasks.ts';
import type { Turn } from '../../../runtime/turn.ts';
import { type Compaction, cutToTokens, summarize } from './summarize.ts';

/** Each is a share of the window. */
const LARGEST_RESERVE = 0.4;
const KEPT_SHARE = 0.2;
const SMALLEST_GAIN = 0.1;
const SUMMARY_SHARE = 0.15;
/** For each list that is carried over. */
const LIST_SHARE = 0.03;

const BEFORE_SUMMARY = note('Your earlier steps have been replaced by this summary of them.');
const AFTER_SUMMARY = note('This is the latest message that you were sent.');

/** The system prompt and the first request. */
const FIRST_STEP = 2;

/** `overflow` and `everything` follow a refusal by the server, whose word counts for more than our estimate. */
export type Cause = 'crowded' | 'asked' | 'overflow' | 'everything';

export const compactionIn = (turn: Turn): Compaction => ({
  context: turn,
  ask: (request) => askModel(turn, request),
  async before() {
    for (const plugin of turn.plugins) await plugin.beforeCompaction?.();
  },
});

export function isCrowded(turn: Turn): boolean {
  const { compactionRatio, compactionReserveTokens } = turn.run.config.limits;
  const window = windowOf(turn);
  const { tokens } = turn.agent.history;
  return (
    tokens >= window * compactionRatio || window - tokens < Math.min(compactionReserveTokens, window * LARGEST_RESERVE)
  );
}

/** Replaces the older steps by a summary. False if that would gain too little. */
export async function compact(compaction: Compaction, cause: Cause, tools?: readonly OfferedTool[]): Promise<boolean> {
  const { context } = compaction;
  const { agent } = context;
  const { messages, tokens } = agent.history;
  const estimate = sumTokens(messages);
  // Sizes below are estimates, so the window is measured in those too.
  const window = Math.min(
    windowOf(context) * Math.min(1, estimate / tokens),
    cause === 'crowded' ? Infinity : estimate,
  );
  const cut = cause === 'everything' ? messages.length : firstKept(messages, window * KEPT_SHARE);
  const gain = sumTokens(messages.slice(FIRST_STEP, cut));
  if (gain === 0 || (cause === 'crowded' && gain < window * SMALLEST_GAIN)) return false;

  await compaction.before();
  const summary = await summarize(compaction, messages.slice(1, cut), tools);
  const kept = messages.slice(cut);
  const bounded = cutToTokens(summary, windowOf(context) * SUMMARY_SHARE);
  const opening = openingAfter(context, bounded, kept);
  const left = sumTokens([...messages.slice(0, 1), ...kept]) + estimateTokens(opening);
  context.signal.throwIfAborted();
  agent.write({ type: 'context.compacted', summary: opening, modelSummary: bounded, kept: kept.length, tokens: left });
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

/** The message that stands for the steps which are dropped. */
function openingAfter(context: ModelContext, summary: string, kept: readonly Message[]): string {
  const { firstRequest, latestRequest } = context.agent.history;
  const isLatestKept =
    !latestRequest || kept.some(({ role, content }) => role === 'user' && content.includes(latestRequest));
  const latest = isLatestKept ? [] : [AFTER_SUMMARY, latestRequest];
  return [firstRequest, ...stateOfWork(context), BEFORE_SUMMARY, summary, ...latest].join('\n\n');
}

/** What agentd knows for certain, so that it does not depend on the summary. */
function stateOfWork(context: ModelContext): string[] {
  const { record, history } = context.agent;
  const running = [...history.tasks.values()].filter((task) => !task.within && isTaskRunning(context, task));
  const lists = {
    'Your todo list': listTodos(record.todos),
    'Tasks of yours that were running': running.map(({ id, kind, description }) => `${id} (${kind}): ${description}`),
    'Files that you had changed': record.changedFiles ?? [],
  };
  const parts = Object.entries(lists).flatMap(([title, lines]) =>
    lines.length > 0 ? [`${title}:`, cutToTokens(lines.join('\n'), windowOf(context) * LIST_SHARE)] : [],
  );
  return parts.length > 0 ? [note(unframed(['When the summary below was written:', ...parts].join('\n')))] : [];
}

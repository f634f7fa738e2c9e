import type { AssistantMessage } from '../../shared/domain/message.ts';
import { type Completion, ModelError, type OfferedTool } from '../gateway/contract.ts';
import { finalAnswer } from '../registry/history.ts';
import { chargeAncestors, enforceBudgets } from '../supervisor/budget.ts';
import type { Turn } from '../supervisor/turn.ts';
import { deliverNews } from '../tasks/news.ts';
import { compact, isCrowded } from './compaction.ts';
import { askModel } from './request.ts';
import { roomOf } from './room.ts';

/** The second keeps no recent steps, so there is nothing left for a third to drop. */
const OVERFLOW_COMPACTIONS = 2;

export interface Step {
  message: AssistantMessage;
  truncated: boolean;
}

/** Gets the model's next reply and makes it durable. */
export async function takeStep(turn: Turn, tools: readonly OfferedTool[], note?: string): Promise<Step> {
  const { agent } = turn;
  await turn.mayProceed();
  await deliverNews(turn, roomOf(turn), note);
  // A crash came between its answer and its end, so that answer is not paid for twice.
  const answer = finalAnswer(agent.history.messages);
  if (answer) return { message: answer, truncated: false };

  if (isCrowded(turn)) await compact(turn, 'crowded');
  const { message, spend, truncated } = await askWithinWindow(turn, tools);
  agent.write({ type: 'message.assistant', message, spend });
  chargeAncestors(turn, spend);
  // An answer that has been paid for is delivered, even if it used up its own agent's budget.
  enforceBudgets(turn.lineage.slice(message.calls.length > 0 ? 0 : 1));
  turn.signal.throwIfAborted();
  return { message, truncated };
}

async function askWithinWindow(turn: Turn, tools: readonly OfferedTool[]): Promise<Completion> {
  for (let compactions = 0; ; compactions++) {
    try {
      return await askModel(turn, { messages: turn.agent.history.messages, tools });
    } catch (error) {
      const mayHelp = error instanceof ModelError && error.kind === 'overflow' && compactions < OVERFLOW_COMPACTIONS;
      if (!mayHelp || !(await compact(turn, compactions === 0 ? 'overflow' : 'everything'))) throw error;
    }
  }
}

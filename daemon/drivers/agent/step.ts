import type { AssistantMessage } from '../../../shared/domain/message.ts';
import { type Completion, ModelError, type OfferedTool } from '../../gateway/contract.ts';
import { finalAnswer } from '../../journal/history.ts';
import { enforceBudgets } from '../../runtime/budget.ts';
import { chargeAncestors, roomOf } from '../../runtime/model.ts';
import type { Turn } from '../../runtime/turn.ts';
import { type Cause, compact, compactionIn, isCrowded } from './compaction/compact.ts';
import { compactIfAsked } from './compaction/on-request.ts';
import { deliverNotices } from './notices.ts';
import { askDespiteRefusal } from './refused-content.ts';
import { repairReply, type ReplyContext } from './replies/repair.ts';
import type { Toolbox } from './toolbox.ts';

export const replyContextOf = ({ agent }: Turn, { tools }: Toolbox): ReplyContext => ({
  tools,
  cwd: agent.record.cwd,
  wantsJson: agent.history.options.schema !== undefined,
});

/** Gets the model's next reply and makes it durable. */
export async function takeStep(turn: Turn, toolbox: Toolbox, note?: string): Promise<AssistantMessage> {
  const { agent } = turn;
  const notes = [note];
  for (const plugin of turn.plugins) notes.push(await plugin.beforeStep?.());
  await turn.mayProceed();
  await deliverNotices(turn, roomOf(turn), notes.filter(Boolean).join('\n\n'));
  // A crash came between its answer and its end, so that answer is not paid for twice.
  const answer = finalAnswer(agent.history.messages);
  if (answer) return answer;

  await compactIfAsked(turn, toolbox.offered);
  if (isCrowded(turn)) await compact(compactionIn(turn), 'crowded', toolbox.offered);
  const { message: sent, spend, truncated } = await askWithinWindow(turn, toolbox.offered);
  const message = repairReply({ ...sent, ...(truncated && { truncated }) }, replyContextOf(turn, toolbox));
  agent.write({ type: 'message.assistant', message, spend });
  chargeAncestors(turn, spend);
  // An answer that has been paid for is delivered, even if it used up its own agent's budget.
  enforceBudgets(turn, message.calls.length === 0);
  // A reply that arrives during a pause is kept, but must not end the turn: the person may be about to steer it.
  await turn.mayProceed();
  return message;
}

async function askWithinWindow(turn: Turn, tools: readonly OfferedTool[]): Promise<Completion> {
  // Each is tried once, in this order. The second keeps no recent steps, so nothing is left for a third to drop.
  const remedies: Cause[] = ['overflow', 'everything'];

  async function makeRoom(): Promise<boolean> {
    const cause = remedies.shift();
    return cause !== undefined && ((await compact(compactionIn(turn), cause)) || makeRoom());
  }

  for (;;) {
    try {
      return await askDespiteRefusal(turn, tools);
    } catch (error) {
      if (!(error instanceof ModelError && error.kind === 'overflow' && (await makeRoom()))) throw error;
    }
  }
}

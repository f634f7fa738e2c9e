import { note } from '../../../shared/domain/notes.ts';
import type { Agent } from '../../journal/agent.ts';
import { finalAnswer } from '../../journal/history.ts';

/** What an agent is told when it is resumed with no prompt. Nothing, if it has yet to hear or to deliver something. */
export function promptToGoOn({ record, history }: Agent): string | null {
  if (record.status === 'completed') return 'Go on, if anything is left to do.';
  const isAnswerUndelivered = record.reason === 'interrupted' && finalAnswer(history.messages);
  if (history.inbox.length > 0 || isAnswerUndelivered) return null;
  return note(
    `You were stopped (${record.reason ?? 'not started'}), and so was every process of yours. Go on with your task.`,
  );
}

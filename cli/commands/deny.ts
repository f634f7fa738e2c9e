import { sendAnswer } from '../../shared/client/requests.ts';
import { answerOfChoice } from '../../shared/view/answers.ts';
import { withDaemon } from '../daemon.ts';
import { inform } from '../terminal/output.ts';

export default async function deny(id: string, words: string[], flags: { reason?: string }): Promise<void> {
  const denial = answerOfChoice('deny', flags.reason ?? words.join(' '));
  const { agentId, summary } = await withDaemon((daemon) => sendAnswer(daemon, id, denial));
  inform(`Denied for ${agentId}: ${summary}`);
}

import { sendAnswer } from '../../shared/client/requests.ts';
import { answerOfReplies } from '../../shared/view/answers.ts';
import { withDaemon } from '../daemon.ts';
import { readPrompt } from '../prompt.ts';
import { inform } from '../terminal/output.ts';

export default async function answer(id: string, texts: string[]): Promise<void> {
  const answers = await Promise.all(texts.map(readPrompt));
  const { agentId } = await withDaemon((daemon) => sendAnswer(daemon, id, answerOfReplies(answers)));
  inform(`${agentId} has your answer.`);
}

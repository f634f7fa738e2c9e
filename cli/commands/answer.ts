import { ask } from '../daemon.ts';
import { readPrompt } from '../prompt.ts';
import { inform } from '../terminal/output.ts';

export default async function answer(id: string, texts: string[]): Promise<void> {
  const answers = await Promise.all(texts.map(readPrompt));
  const { agentId } = await ask('decide', { id, decision: { verdict: 'answered', answers } });
  inform(`${agentId} has your answer.`);
}

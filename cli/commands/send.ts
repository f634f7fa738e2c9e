import { ask } from '../daemon.ts';
import { readPrompt } from '../prompt.ts';
import { inform } from '../terminal/output.ts';

export default async function send(id: string, argument: string): Promise<void> {
  const record = await ask('send', { id, text: await readPrompt(argument) });
  inform(`${record.id} will see the message at its next step.`);
}

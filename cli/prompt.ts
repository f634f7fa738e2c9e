import { AgentdError } from '../shared/domain/errors.ts';
import { MAX_PROMPT_CHARS } from '../shared/protocol/version.ts';

/** The text of an argument, for which `-` stands for stdin. */
export async function readPrompt(argument: string): Promise<string> {
  const prompt = argument === '-' ? await readStdin() : argument;
  if (prompt.trim() === '') throw new AgentdError('usage', 'The prompt is empty. Say what the agent should do.');
  return prompt;
}

async function readStdin(): Promise<string> {
  let text = '';
  for await (const chunk of process.stdin.setEncoding('utf8')) {
    text += chunk;
    if (text.length > MAX_PROMPT_CHARS) {
      const advice = 'Save the material in a file, and name the file in the prompt.';
      throw new AgentdError('usage', `The prompt is longer than ${MAX_PROMPT_CHARS} characters. ${advice}`);
    }
  }
  return text;
}

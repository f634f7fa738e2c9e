import { createInterface } from 'node:readline/promises';
import { AgentdError } from '../../shared/domain/errors.ts';

/** `purpose` is what --yes would do, such as "trust these files". */
export async function confirm(question: string, purpose: string): Promise<boolean> {
  if (!process.stdin.isTTY) throw new AgentdError('usage', `There is no terminal to ask at. To ${purpose}, add --yes.`);
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  const typed = await lines.question(`${question} [y/N] `).catch(() => undefined);
  lines.close();
  if (/^y(es)?$/i.test(typed?.trim() ?? '')) return true;
  // Ctrl-C and Ctrl-D leave the cursor on the question's line.
  process.stderr.write(`${typed === undefined ? '\n' : ''}Nothing was changed.\n`);
  return false;
}

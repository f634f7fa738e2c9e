// Reads single answers at the terminal. Views that take over the keyboard use tui/keys.ts instead.
import { openSync } from 'node:fs';
import { createInterface } from 'node:readline/promises';
import { ReadStream } from 'node:tty';
import { deferred, unlessAborted } from '../../shared/domain/async.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import { AnswerGuard } from '../../shared/view/answer-guard.ts';
import { strong } from '../../shared/view/text.ts';
import { inform } from './output.ts';
import { paint } from './screen.ts';

const CTRL_C = 3;

/** One line typed after the prompt has appeared, or '' for Ctrl-D. Rejects on `signal`, or with no terminal left. */
export async function readAnswer(prompt: string, signal: AbortSignal): Promise<string> {
  // The terminal itself, since stdin may have carried the prompt or the items.
  const input = new ReadStream(openSync('/dev/tty', 'r')).on('error', () => {});
  try {
    await dropTypeAhead(input, signal);
    process.stderr.write(`${paint(strong(prompt), process.stderr)} `);
    const lines = createInterface({ input, terminal: false, signal });
    // At Ctrl-D, readline would pass on what had been typed as if it were a line.
    const line = await new Promise<string | null>((resolve) => {
      input.prependListener('end', () => resolve(null));
      lines
        .on('line', resolve)
        .on('close', () => resolve(null))
        .on('error', () => resolve(null));
    });
    lines.close();
    signal.throwIfAborted();
    if (line === null) inform('');
    return line?.trim() ?? '';
  } finally {
    input.destroy();
  }
}

/** Only in raw mode does the terminal give up a line that has not been ended. */
async function dropTypeAhead(input: ReadStream, signal: AbortSignal): Promise<void> {
  const seen = deferred<void>();
  const guard = new AnswerGuard(() => seen.resolve());
  const drop = (keys: Buffer) => (keys.includes(CTRL_C) ? process.kill(process.pid, 'SIGINT') : guard.admits());
  input.setRawMode(true).on('data', drop);
  guard.show();
  await unlessAborted(seen.promise, signal).finally(() => {
    guard.hide();
    input.setRawMode(false).off('data', drop);
  });
}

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

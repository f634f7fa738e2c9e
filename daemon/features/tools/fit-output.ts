import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { unframed } from '../../../shared/domain/notes.ts';
import { cutMiddle } from '../../../shared/domain/truncate.ts';
import { outputPath } from '../../journal/agent-files.ts';
import type { Call } from '../../runtime/tool.ts';

const MAX_OUTPUT_CHARS = 30_000;
const MAX_SAVED_BYTES = 16 * 1024 * 1024;
const CUT_NOTE_CHARS = 80;

/** Text from outside, for a tool that runs in the daemon: cut as a command's output is, with the rest in a file. */
export async function fitOutput(text: string, { turn, index, maxChars }: Call): Promise<string> {
  const allowance = Math.min(MAX_OUTPUT_CHARS, maxChars);
  if (text.length <= allowance) return unframed(text);
  const { dir, steps } = turn.agent.record;
  const path = outputPath(dir, `${steps}-${index}.txt`);
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, Buffer.from(text).subarray(0, MAX_SAVED_BYTES));
  return unframed(cutMiddle(text, Math.max(100, allowance - path.length - CUT_NOTE_CHARS), path));
}

import { open } from 'node:fs/promises';
import { failuresIn } from '../../shared/node/failures.ts';
import type { Agent } from '../journal/agent.ts';
import { outputPath } from '../journal/agent-files.ts';

export const commandOutputPath = (owner: Agent, taskId: string): string =>
  outputPath(owner.record.dir, `${taskId}.log`);

/** The end of what a background command has printed, and the failures before that. */
export async function readCommandOutput(owner: Agent, taskId: string, maxChars: number): Promise<string> {
  const path = commandOutputPath(owner, taskId);
  const file = await open(path).catch(() => undefined);
  if (!file) return '(none)';
  try {
    const { size } = await file.stat();
    const half = Math.floor(maxChars / 2);
    const failures = size > maxChars ? await failuresIn(path, 1, size - half, half) : '';
    const length = failures ? half : maxChars;
    const skipped = Math.max(0, size - length);
    const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, skipped);
    const text = buffer.toString('utf8', 0, bytesRead);
    if (!skipped) return text || '(none)';
    // A cut may fall inside a character.
    return `[the first ${skipped} bytes are in ${path}]\n${failures}${text.replace(/^\ufffd+/, '')}`;
  } finally {
    await file.close();
  }
}

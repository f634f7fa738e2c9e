import { open } from 'node:fs/promises';
import type { Agent } from '../registry/agent.ts';
import { outputPath } from '../store/agent-files.ts';

export const commandOutputPath = (owner: Agent, taskId: string): string =>
  outputPath(owner.record.dir, `${taskId}.log`);

/** The end of what a background command has printed. */
export async function readCommandOutput(owner: Agent, taskId: string, maxChars: number): Promise<string> {
  const path = commandOutputPath(owner, taskId);
  const file = await open(path).catch(() => undefined);
  if (!file) return '(none)';
  try {
    const skipped = Math.max(0, (await file.stat()).size - maxChars);
    const { buffer, bytesRead } = await file.read(Buffer.alloc(maxChars), 0, maxChars, skipped);
    const text = buffer.toString('utf8', 0, bytesRead);
    // A cut may fall inside a character.
    return skipped ? `[the first ${skipped} bytes are in ${path}]\n${text.replace(/^\ufffd+/, '')}` : text || '(none)';
  } finally {
    await file.close();
  }
}

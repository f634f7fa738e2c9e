// Saved output is no part of the workspace, and travels as plain files.
import { mkdir, open, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { CHUNK_BYTES, type OutputChunk } from './link.ts';

/** What a file holds from `offset` on. Nothing, if it is not there. */
export async function* chunksOf(path: string, offset = 0): AsyncGenerator<OutputChunk & { end: number }> {
  const file = await open(path).catch(() => undefined);
  if (!file) return;
  try {
    const stats = await file.stat();
    while (stats.isFile() && offset < stats.size) {
      const buffer = Buffer.alloc(Math.min(CHUNK_BYTES, stats.size - offset));
      const { bytesRead } = await file.read({ buffer, position: offset });
      if (bytesRead === 0) return;
      yield { path, offset, base64: buffer.toString('base64', 0, bytesRead), end: offset + bytesRead };
      offset += bytesRead;
    }
  } finally {
    await file.close();
  }
}

export async function writeChunk({ path, offset, base64 }: OutputChunk): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await writeFile(path, Buffer.from(base64, 'base64'), { flag: offset === 0 ? 'w' : 'a', mode: 0o600 });
}

import type { Stats } from 'node:fs';
import { constants, type FileHandle, open, stat } from 'node:fs/promises';

/** Looks before it opens, since opening a pipe can block and opening a device can act on it. */
export async function withRegularFile<Result>(
  path: string,
  use: (file: FileHandle, size: number) => Promise<Result>,
): Promise<Result> {
  const stats = await stat(path);
  assertRegular(path, stats);
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    return await use(file, stats.size);
  } finally {
    await file.close();
  }
}

/** At most the first `maxBytes` of a file. */
export function readStart(path: string, maxBytes: number): Promise<Buffer> {
  return withRegularFile(path, async (file, size) => {
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(Math.min(size, maxBytes)));
    return buffer.subarray(0, bytesRead);
  });
}

export function assertRegular(path: string, stats: Stats): void {
  if (stats.isFile()) return;
  if (stats.isDirectory()) throw new Error(`${path} is a folder. Name a file; Glob lists those in it.`);
  const kind = stats.isFIFO() ? 'pipe' : stats.isSocket() ? 'socket' : 'device';
  throw new Error(`${path} is a ${kind}. This tool works only on regular files.`);
}

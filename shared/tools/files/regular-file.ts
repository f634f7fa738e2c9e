// Reads are synchronous: a worker has little else to do, and each trip to the thread pool costs more than a small read.
import { closeSync, constants, openSync, readSync, type Stats, statSync } from 'node:fs';
import { errnoOf } from '../../domain/errors.ts';

/** Checks the type before opening, since opening a pipe can block and opening a device can have side effects. */
export async function withRegularFile<Result>(
  path: string,
  use: (fd: number, size: number) => Result | Promise<Result>,
): Promise<Result> {
  const stats = statSync(path);
  assertRegular(path, stats);
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    return await use(fd, stats.size);
  } finally {
    closeSync(fd);
  }
}

/** At most the first `maxBytes` of a file. */
export function readStart(path: string, maxBytes: number): Promise<Buffer> {
  return withRegularFile(path, (fd, size) => readAt(fd, Buffer.allocUnsafe(Math.min(size, maxBytes)), 0));
}

export const readStartIfThere = (path: string, maxBytes: number): Promise<Buffer | undefined> =>
  readStart(path, maxBytes).catch((error: unknown) => {
    if (errnoOf(error) === 'ENOENT') return undefined;
    throw error;
  });

/** The part of `buffer` that was filled. */
export const readAt = (fd: number, buffer: Buffer, position: number): Buffer =>
  buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, position));

export function assertRegular(path: string, stats: Stats): void {
  if (stats.isFile()) return;
  if (stats.isDirectory()) throw new Error(`${path} is a folder. Name a file; Read lists those in it.`);
  const kind = stats.isFIFO() ? 'pipe' : stats.isSocket() ? 'socket' : 'device';
  throw new Error(`${path} is a ${kind}. This tool works only on regular files.`);
}

// Reads are synchronous: a worker has little else to do, and each trip to the thread pool costs more than a small read.
// Each path here is one that `realPathOf` gave.
import { closeSync, constants, openSync, readSync, type Stats } from 'node:fs';
import { errnoOf } from '../../domain/errors.ts';
import { statEntry, withEntry } from './real-path.ts';

/** For `open`, in case a link or a pipe has just taken a file's place. */
export const THIS_ENTRY = constants.O_NOFOLLOW | constants.O_NONBLOCK;

/** Checks the type before opening, since opening a pipe can block and opening a device can have side effects. */
export function openRegular(real: string): { fd: number; size: number } {
  return withEntry(real, (entry) => {
    const stats = statEntry(entry, real);
    assertRegular(real, stats);
    return { fd: openSync(entry, constants.O_RDONLY | THIS_ENTRY), size: stats.size };
  });
}

export async function withRegularFile<Result>(
  real: string,
  use: (fd: number, size: number) => Result | Promise<Result>,
): Promise<Result> {
  const { fd, size } = openRegular(real);
  try {
    return await use(fd, size);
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

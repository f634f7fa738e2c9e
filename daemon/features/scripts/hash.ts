import { createHash } from 'node:crypto';
import { constants } from 'node:fs';
import { open, stat } from 'node:fs/promises';

export const ABSENT = 'absent';

/** A larger file is known by its size and times, which change with it. */
const MAX_HASHED_BYTES = 2 ** 20;

/** Tells one content of a script from another. */
export async function hashOf(path: string): Promise<string> {
  const found = await stat(path).catch(() => undefined);
  if (!found?.isFile()) return ABSENT;
  const bytes = found.size <= MAX_HASHED_BYTES ? await bytesOf(path) : undefined;
  return hashOfBytes(bytes ?? Buffer.from([found.ino, found.size, found.ctimeMs].join()));
}

export const hashOfBytes = (bytes: Buffer): string => createHash('sha256').update(bytes).digest('hex');

/** Undefined if it is too large or cannot be read. A pipe that is put in its place does not hold this up. */
export async function bytesOf(path: string): Promise<Buffer | undefined> {
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK).catch(() => undefined);
  try {
    const found = await file?.stat();
    return found?.isFile() && found.size <= MAX_HASHED_BYTES ? await file?.readFile() : undefined;
  } finally {
    await file?.close();
  }
}

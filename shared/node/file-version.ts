import type { BigIntStats } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';

/** Up to this size a file is known by its content, so that touching it is no change. Above, by its stamp. */
const MAX_HASHED_BYTES = 1024 * 1024;

export const stampOf = ({ ino, size, mtimeNs }: BigIntStats): string => `${ino}:${size}:${mtimeNs}`;

export async function versionOf(bytes: Buffer, stamp: string): Promise<string> {
  if (bytes.length === 0 || bytes.length > MAX_HASHED_BYTES) return stamp;
  const { createHash } = await import('node:crypto');
  return createHash('sha1').update(bytes).digest('base64url');
}

export interface FileState {
  version: string;
  stamp: string;
  size: number;
  changedAt: number;
}

/** Null unless it is a regular file that can be read. */
export async function stateOf(path: string): Promise<FileState | null> {
  try {
    const stats = await stat(path, { bigint: true });
    if (!stats.isFile()) return null;
    const stamp = stampOf(stats);
    const size = Number(stats.size);
    // Files in /proc have a size of 0, and some have no end.
    const version = size > 0 && size <= MAX_HASHED_BYTES ? await versionOf(await readFile(path), stamp) : stamp;
    return { version, stamp, size, changedAt: Number(stats.ctimeMs) };
  } catch {
    return null;
  }
}

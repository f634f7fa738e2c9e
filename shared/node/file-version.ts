import type { BigIntStats } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';

/** Up to this size a file's version is its hash, so `touch` does not change it. A larger file's is its stamp. */
const MAX_HASHED_BYTES = 1024 * 1024;

/** File times come from a clock that lags by up to one tick of the kernel. */
export const CLOCK_LAG_MS = 10;

/** Whether a file may have changed at or after a moment. Some file systems keep only whole seconds, or even ones. */
export const mayBeSince = (ctimeMs: number, since: number): boolean =>
  ctimeMs + (ctimeMs % 1000 === 0 ? 2100 : 2 * CLOCK_LAG_MS) >= since;

export const stampOf = ({ ino, size, mtimeNs }: BigIntStats): string => `${ino}:${size}:${mtimeNs}`;

/** Files in /proc have a size of 0, and some have no end. */
export const isHashed = (size: number): boolean => size > 0 && size <= MAX_HASHED_BYTES;

/** `bytes` may be left out for a file that is not hashed. */
export function versionOf(bytes: Buffer | undefined, stamp: string): string {
  if (!bytes || !isHashed(bytes.length)) return stamp;
  return process.getBuiltinModule('node:crypto').createHash('sha1').update(bytes).digest('base64url');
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
    const version = versionOf(isHashed(size) ? await readFile(path) : undefined, stamp);
    return { version, stamp, size, changedAt: Number(stats.ctimeMs) };
  } catch {
    return null;
  }
}

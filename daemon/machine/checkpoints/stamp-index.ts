// Puts the times of newly written files into git's index. `git update-index --refresh` would read and hash them all again.
// The layout is that of gitformat-index(5).
import { createHash } from 'node:crypto';
import { type BigIntStats, readFileSync, writeFileSync } from 'node:fs';
import type { Entry } from './edits.ts';
import { gitModeOf } from './trees.ts';

const HEADER_BYTES = 12;
const HASH_BYTES = 20;
/** Where the parts of an entry begin. */
const AT = { ctime: 0, mtime: 8, device: 16, inode: 20, mode: 24, user: 28, group: 32, size: 36, id: 40, flags: 60 };
const HAS_MORE_FLAGS = 0x4000;
const SUBMODULE = 160_000;
const BILLION = 1_000_000_000n;

/** By path, the files and links as they were written. */
export type Written = Map<string, { entry: Entry; stamp: Buffer }>;

/** The start of a file's entry, less the mode. */
export function stampOf({ ctimeNs, mtimeNs, dev, ino, uid, gid, size }: BigIntStats): Buffer {
  const stamp = Buffer.allocUnsafe(AT.id);
  const put = (offset: number, value: bigint) => stamp.writeUInt32BE(Number(BigInt.asUintN(32, value)), offset);
  put(AT.ctime, ctimeNs / BILLION);
  put(AT.ctime + 4, ctimeNs % BILLION);
  put(AT.mtime, mtimeNs / BILLION);
  put(AT.mtime + 4, mtimeNs % BILLION);
  put(AT.device, dev);
  put(AT.inode, ino);
  put(AT.user, uid);
  put(AT.group, gid);
  put(AT.size, size);
  return stamp;
}

const hashOf = (bytes: Buffer): Buffer => createHash('sha1').update(bytes).digest();

/**
 * Only for an index that nobody else uses yet. It does nothing, and gives false, unless every file of the index was written
 * with just that content, and the index has one of the two usual formats.
 */
export function stampIndex(file: string, written: Written): boolean {
  const index = readFileSync(file);
  const body = index.subarray(0, -HASH_BYTES);
  if (![2, 3].includes(index.readUInt32BE(4)) || !hashOf(body).equals(index.subarray(-HASH_BYTES))) return false;

  let start = HEADER_BYTES;
  for (let left = index.readUInt32BE(8); left > 0; left--) {
    const nameStart = start + AT.flags + (index.readUInt16BE(start + AT.flags) & HAS_MORE_FLAGS ? 4 : 2);
    const nameEnd = index.indexOf(0, nameStart);
    const mode = Number(index.readUInt32BE(start + AT.mode).toString(8));
    if (mode !== SUBMODULE) {
      const { entry, stamp } = written.get(index.toString('latin1', nameStart, nameEnd)) ?? {};
      const id = index.toString('hex', start + AT.id, start + AT.flags);
      if (!stamp || entry?.id !== id || gitModeOf(entry) !== mode) return false;
      stamp.copy(index, start, 0, AT.mode);
      stamp.copy(index, start + AT.user, AT.user);
    }
    // One to eight NULs follow the name.
    start += (nameEnd - start + 8) & ~7;
  }
  hashOf(body).copy(index, body.length);
  writeFileSync(file, index);
  return true;
}

// Puts the times of newly written files into git's index. `git update-index --refresh` would read and hash them all again.
// The layout is that of gitformat-index(5).
import { createHash } from 'node:crypto';
import type { Entry } from './edits.ts';
import { type FileStats, STAT, statAt } from './file-stats.ts';
import { gitModeOf } from './trees.ts';

const HEADER_BYTES = 12;
const HASH_BYTES = 20;
/** Where the parts of an entry begin. */
const AT = { mode: 24, id: 40, flags: 60 };
const HAS_MORE_FLAGS = 0x4000;

/** By path, the files and links as they were written. */
export type Written = Map<string, { entry: Entry; stats: FileStats; file: number }>;

const hashOf = (bytes: Buffer): Buffer => createHash('sha1').update(bytes).digest();

/**
 * Stamps the entries whose files were written with just that content, and gives the number of files that differ from theirs.
 * An index that has neither of the two usual formats stays as it is, and then all files count.
 */
export function stampIndex(bytes: Uint8Array, written: Written): number {
  const index = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const body = index.subarray(0, -HASH_BYTES);
  if (![2, 3].includes(index.readUInt32BE(4)) || !hashOf(body).equals(index.subarray(-HASH_BYTES))) return Infinity;

  const view = new DataView(bytes.buffer, bytes.byteOffset);
  const text = index.toString('latin1');
  let [start, unstamped] = [HEADER_BYTES, 0];
  for (let left = view.getUint32(8); left > 0; left--) {
    const nameStart = start + AT.flags + (view.getUint16(start + AT.flags) & HAS_MORE_FLAGS ? 4 : 2);
    const nameEnd = text.indexOf('\0', nameStart);
    const found = written.get(text.slice(nameStart, nameEnd));
    if (
      found?.entry.id === index.toString('hex', start + AT.id, start + AT.flags) &&
      gitModeOf(found.entry) === Number(view.getUint32(start + AT.mode).toString(8))
    ) {
      for (let place = 0; place < STAT.count; place++)
        if (place !== STAT.mode) view.setUint32(start + 4 * place, statAt(found.stats, found.file, place));
    } else if (found) unstamped++;
    // One to eight NULs follow the name.
    start += (nameEnd - start + 8) & ~7;
  }
  hashOf(body).copy(index, body.length);
  return unstamped;
}

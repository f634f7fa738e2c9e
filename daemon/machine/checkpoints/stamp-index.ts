// Puts the times of newly written files into git's index. `git update-index --refresh` would read and hash them all again.
// The layout is that of gitformat-index(5).
import { createHash } from 'node:crypto';
import { type FileStats, STAT, statAt } from './file-stats.ts';
import { gitModeOf } from './trees.ts';
import type { Contents } from './write-files.ts';

const HEADER_BYTES = 12;
const HASH_BYTES = 20;
/** Where the parts of an entry begin. */
const AT = { mode: 24, id: 40, flags: 60 };
const HAS_MORE_FLAGS = 0x4000;
/** As `gitModeOf` gives them. */
const MODES = new Map([100_644, 100_755, 120_000].map((mode) => [Number.parseInt(`${mode}`, 8), mode]));

export interface WrittenFolder extends Pick<Contents, 'files' | 'places'> {
  /** Of `files`. */
  stats: FileStats;
}

/** By what the paths of its files begin with. */
export type Written = Map<string, WrittenFolder>;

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
  const [text, hex] = [index.toString('latin1'), index.toString('hex')];
  let [start, unstamped] = [HEADER_BYTES, 0];
  for (let left = view.getUint32(8); left > 0; left--) {
    const nameStart = start + AT.flags + (view.getUint16(start + AT.flags) & HAS_MORE_FLAGS ? 4 : 2);
    const nameEnd = text.indexOf('\0', nameStart);
    const slash = Math.max(text.lastIndexOf('/', nameEnd) + 1, nameStart);
    const folder = written.get(text.slice(nameStart, slash));
    const file = folder?.places.get(text.slice(slash, nameEnd)) ?? -1;
    const entry = folder?.files[file]?.[1];
    if (
      folder &&
      entry?.id === hex.slice(2 * (start + AT.id), 2 * (start + AT.flags)) &&
      gitModeOf(entry) === MODES.get(view.getUint32(start + AT.mode))
    ) {
      for (let place = 0; place < STAT.count; place++)
        if (place !== STAT.mode) view.setUint32(start + 4 * place, statAt(folder.stats, file, place));
    } else if (entry) unstamped++;
    // One to eight NULs follow the name.
    start += (nameEnd - start + 8) & ~7;
  }
  hashOf(body).copy(index, body.length);
  return unstamped;
}

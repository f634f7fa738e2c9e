// For a client that cannot read the patch's file.
import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import type { PatchPage } from '../../../shared/domain/changes.ts';

const PAGE_BYTES = 1024 * 1024;
/** Every line of a file's content has a sign before it, so this is always the start of the next file. */
const NEXT_FILE = '\ndiff --git ';

/** Without a cursor, the first mebibyte. With one, the whole files that fit, or the start of one that is larger. */
export async function readPatch(path: string, cursor: number | undefined): Promise<PatchPage> {
  const start = cursor ?? 0;
  const bytes = await buffer(createReadStream(path, { start, end: start + PAGE_BYTES }));
  const text = (length: number) => bytes.toString('utf8', 0, length);
  const isCut = bytes.length > PAGE_BYTES;
  if (!isCut || cursor === undefined) return { text: text(PAGE_BYTES), isCut };
  const whole = bytes.lastIndexOf(NEXT_FILE) + 1;
  if (whole > 0) return { text: text(whole), isCut: false, next: start + whole };
  return { text: text(PAGE_BYTES), isCut, next: await findNextFile(path, start) };
}

async function findNextFile(path: string, start: number): Promise<number | undefined> {
  let [seen, at] = [Buffer.alloc(0), start];
  for await (const chunk of createReadStream(path, { start })) {
    const kept = seen.subarray(-NEXT_FILE.length);
    at += seen.length - kept.length;
    seen = Buffer.concat([kept, chunk]);
    const found = seen.indexOf(NEXT_FILE);
    if (found >= 0) return at + found + 1;
  }
  return undefined;
}

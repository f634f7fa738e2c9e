import { cutMiddle } from '../domain/truncate.ts';

export const MAX_DIFF_INPUT_BYTES = 1024 * 1024;
export const MAX_DIFF_CHARS = 20_000;
const DIFF_TIMEOUT_MS = 200;

/** A unified diff for people to read, or a note where one would take too long. */
export async function diffOf(
  path: string,
  before: Buffer | string,
  after: Buffer | string,
  maxChars = MAX_DIFF_CHARS,
): Promise<string> {
  const tooLarge = `--- ${path}\n+++ ${path}\n[The change is too large to show.]\n`;
  if (Math.max(before.length, after.length) > MAX_DIFF_INPUT_BYTES) return tooLarge;
  const { createPatch, FILE_HEADERS_ONLY } = await import('diff');
  const patch = createPatch(path, before.toString(), after.toString(), undefined, undefined, {
    context: 3,
    timeout: DIFF_TIMEOUT_MS,
    headerOptions: FILE_HEADERS_ONLY,
  });
  return patch === undefined ? tooLarge : cutMiddle(patch, maxChars);
}

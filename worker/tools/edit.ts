import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { ArgumentsOf } from '../../shared/tools/definition.ts';
import type { editTool } from '../../shared/tools/edit.ts';
import { type Replacement, replacementsOf } from '../../shared/tools/replacements.ts';
import { diffOf } from '../../shared/node/diff.ts';
import { withRegularFile } from './files/regular-file.ts';
import { findText, replaceRanges } from './files/replace-text.ts';
import { saveFile } from './files/save.ts';
import { sight } from './files/sight.ts';
import type { Tool } from './tool.ts';

const MAX_FILE_BYTES = 32 * 1024 * 1024;
const MAX_REPLACEMENTS = 100_000;

type Args = ArgumentsOf<typeof editTool>;

export const edit: Tool<Args> = async (args, { cwd, signal, checked }) => {
  const { path } = args;
  const absolute = resolve(cwd, path);
  const before = await withRegularFile(absolute, (fd, size) => {
    if (size > MAX_FILE_BYTES) throw tooLarge(path);
    return readFileSync(fd);
  });

  let after: Buffer = before;
  let count = 0;
  for (const one of replacementsOf(args)) {
    const { old_string: old, new_string: replacement } = one;
    if (old === '') throw new Error('old_string is empty. Give the text to replace, or use Write for a new file.');
    if (old === replacement) throw new Error('old_string and new_string are the same. Give the changed text.');
    const ranges = rangesToReplace(after, path, one);
    const growth = ranges.length * (Buffer.byteLength(replacement) - Buffer.byteLength(old));
    if (ranges.length > MAX_REPLACEMENTS || after.length + growth > MAX_FILE_BYTES) throw tooLarge(path);
    after = replaceRanges(after, ranges, replacement, !old.includes('\r'));
    count += ranges.length;
  }
  signal.throwIfAborted();
  saveFile(absolute, after, 'overwrite', checked);
  return {
    content: `Replaced ${count} ${count === 1 ? 'occurrence' : 'occurrences'} in ${path}.`,
    file: sight(absolute, after),
    diff: await diffOf(path, before, after),
  };
};

function rangesToReplace(
  file: Buffer,
  path: string,
  { old_string: old, replace_all: all }: Replacement,
): [number, number][] {
  const { ranges, isAmbiguous } = findText(file, old, all ? MAX_REPLACEMENTS + 1 : 1);
  if (ranges.length === 0) {
    const advice = old.includes('\uFFFD')
      ? 'Read shows bytes that are not UTF-8 as \uFFFD, which cannot be matched: choose text beside them.'
      : 'Read the file again and copy the text exactly, with its indentation and without line numbers.';
    throw new Error(`old_string was not found in ${path}. ${advice}`);
  }
  if (isAmbiguous && !all) {
    throw new Error(`old_string occurs more than once in ${path}. Add lines around it, or set replace_all.`);
  }
  return ranges;
}

const tooLarge = (path: string): Error =>
  new Error(
    `Edit handles at most ${MAX_FILE_BYTES / 2 ** 20} MiB and ${MAX_REPLACEMENTS} replacements. Change ${path} with a command such as sed.`,
  );

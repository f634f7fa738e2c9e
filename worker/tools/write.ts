import { resolve } from 'node:path';
import { toolError } from '../../shared/domain/message.ts';
import type { ArgumentsOf } from '../../shared/tools/definition.ts';
import type { writeTool } from '../../shared/tools/write.ts';
import { commit, resultOf } from './files/commit.ts';
import { readStartIfThere } from './files/regular-file.ts';
import { appendToFile } from './files/save.ts';
import { MAX_TEXT_BYTES, TextFile } from './files/text-file.ts';
import type { Tool } from './tool.ts';

export const write: Tool<ArgumentsOf<typeof writeTool>> = async ({ path, content, mode = 'overwrite' }, context) => {
  if (path.endsWith('/')) return toolError(`${path} names a folder. Add the name of the file.`);
  const absolute = resolve(context.cwd, path);
  // The start of a huge file is enough to learn its form.
  const bytes = await readStartIfThere(absolute, MAX_TEXT_BYTES + 1);
  const decode = mode === 'append' ? 'decode' : 'decodeToReplace';
  const before = bytes && (await TextFile[decode](path, bytes, bytes.length > MAX_TEXT_BYTES));
  const current = before ?? new TextFile(path, '');
  const summary = (verb: string, { length }: Buffer): string => {
    const note = content.includes('\r\n') && before?.text.includes('\n') ? ' It keeps the line ends that it had.' : '';
    return `${before ? verb : 'Created'} ${path} (${length} bytes).${note}`;
  };

  if (mode === 'overwrite') {
    const after = current.holding(content);
    return commit({ absolute, before, after }, summary('Overwrote', after.bytes()), context);
  }
  const { file: after, added } = current.followedBy(content);
  context.signal.throwIfAborted();
  appendToFile(absolute, added);
  return resultOf({ absolute, before, after }, summary('Appended to', added));
};

import { toolError } from '../domain/message.ts';
import { defineFileTool } from './file-tool.ts';
import { commit, resultOf } from './files/commit.ts';
import { unmasked } from './files/masks.ts';
import { realPathOf } from './files/real-path.ts';
import { readStartIfThere } from './files/regular-file.ts';
import { appendToFile } from './files/save.ts';
import { MAX_TEXT_BYTES, TextFile } from './files/text-file.ts';

export const writeTool = defineFileTool({
  name: 'Write',
  description: 'Write a whole file or append to it, creating its folders. To change part of a file, use Edit.',
  parameters: (z) =>
    z.object({
      path: z.string().min(1),
      content: z.string(),
      mode: z.enum(['overwrite', 'append']).optional().describe('Default overwrite'),
    }),
  changesFiles: true,
  access: ({ path, content, mode }) => [{ kind: 'write', path, content, append: mode === 'append' }],

  async run({ path, content, mode = 'overwrite' }, context) {
    if (path.endsWith('/')) return toolError(`${path} names a folder. Add the name of the file.`);
    const absolute = realPathOf(context, path);
    // The start of a huge file is enough to learn its encoding and line ends.
    const bytes = await readStartIfThere(absolute, MAX_TEXT_BYTES + 1);
    const decode = mode === 'append' ? 'decode' : 'decodeToReplace';
    const before = bytes && (await TextFile[decode](path, bytes, bytes.length > MAX_TEXT_BYTES));
    const current = before ?? new TextFile(path, '');
    const summary = (verb: string, { length }: Buffer): string => {
      const note =
        content.includes('\r\n') && before?.text.includes('\n') ? ' It keeps the line ends that it had.' : '';
      return `${before ? verb : 'Created'} ${path} (${length} bytes).${note}`;
    };

    if (mode === 'overwrite') {
      const after = current.holding(unmasked(path, current.text, content, context.masker));
      return commit({ absolute, before, after }, summary('Overwrote', after.bytes()), context);
    }
    const { file: after, added } = current.appending(unmasked(path, '', content, context.masker));
    context.signal.throwIfAborted();
    appendToFile(absolute, added);
    return resultOf({ absolute, before, after }, summary('Appended to', added), context);
  },
});

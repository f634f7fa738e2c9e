import { resolve } from 'node:path';
import { errnoOf } from '../../shared/domain/errors.ts';
import { toolError } from '../../shared/domain/message.ts';
import type { ArgumentsOf } from '../../shared/tools/definition.ts';
import type { writeTool } from '../../shared/tools/write.ts';
import { diffOf, MAX_DIFF_INPUT_BYTES } from '../../shared/node/diff.ts';
import { readStart } from './files/regular-file.ts';
import { saveFile } from './files/save.ts';
import { sight } from './files/sight.ts';
import type { Tool } from './tool.ts';

export const write: Tool<ArgumentsOf<typeof writeTool>> = async ({ path, content, mode = 'overwrite' }, context) => {
  if (path.endsWith('/')) return toolError(`${path} names a folder. Add the name of the file.`);
  const absolute = resolve(context.cwd, path);
  const before = await readStart(absolute, MAX_DIFF_INPUT_BYTES + 1).catch((error: unknown) => {
    if (errnoOf(error) === 'ENOENT') return null;
    throw error;
  });
  const bytes = Buffer.from(content);
  context.signal.throwIfAborted();
  saveFile(absolute, bytes, mode, context.checked);
  const file = sight(absolute, mode === 'append' ? undefined : bytes);

  const isAppended = before !== null && mode === 'append';
  const verb = isAppended ? 'Appended to' : before ? 'Overwrote' : 'Created';
  return {
    content: `${verb} ${path} (${bytes.length} bytes).`,
    file,
    diff: await diffOf(path, before ?? Buffer.alloc(0), isAppended ? Buffer.concat([before, bytes]) : bytes),
  };
};

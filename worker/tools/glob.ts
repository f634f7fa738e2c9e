import { resolve } from 'node:path';
import type { ArgumentsOf } from '../../shared/tools/definition.ts';
import type { globTool } from '../../shared/tools/glob.ts';
import { extensionFlags, globFilter } from './search/globs.ts';
import { newPage, pageResult } from './search/page.ts';
import { ripgrep } from './search/ripgrep.ts';
import { outputAllowance, type Tool } from './tool.ts';

const MAX_FILES = 1000;

export const glob: Tool<ArgumentsOf<typeof globTool>> = async ({ pattern, path = '' }, context) => {
  const root = resolve(context.cwd, path);
  const isWanted = await globFilter(pattern, root, context.cwd);
  const page = newPage({ skip: 0, maxRows: MAX_FILES, maxChars: outputAllowance(context) });
  const flags = ['--files', ...extensionFlags(pattern)];
  const reading = await ripgrep({ root, flags, separator: '\0' }, context, (file) => !isWanted(file) || page.add(file));
  return pageResult(page, reading, {
    none: 'No files match. To look in an ignored folder or outside the working folder, give that folder as path.',
    more: 'More files match. Narrow the pattern or the path.',
  });
};

import { resolve } from 'node:path';
import { changePath, defineFileTool, outputAllowance } from './file-tool.ts';
import { extensionFlags, globFilter } from './search/globs.ts';
import { newPage, pageResult } from './search/page.ts';
import { ripgrep } from './search/ripgrep.ts';

const MAX_FILES = 1000;

export const globTool = defineFileTool({
  name: 'Glob',
  description: 'List files by name, sorted. Skips ignored files.',
  parameters: (z) =>
    z.object({
      pattern: z.string().min(1).describe('Such as **/*.{ts,js}. With no slash it matches at any depth'),
      path: z.string().optional().describe('Folder to search'),
    }),
  changesFiles: false,
  access: ({ path = '' }) => [{ kind: 'list', path }],
  withPaths: changePath('pattern'),

  async run({ pattern, path = '' }, context) {
    const root = resolve(context.cwd, path);
    const isWanted = await globFilter(pattern, root, context.cwd);
    const page = newPage({ skip: 0, maxRows: MAX_FILES, maxChars: outputAllowance(context) });
    const flags = ['--files', ...extensionFlags(pattern)];
    const end = await ripgrep({ root, flags, separator: '\0' }, context, (file) => !isWanted(file) || page.add(file));
    return pageResult(page, end, {
      none: 'No files match. To look in an ignored folder or outside the working folder, give that folder as path.',
      more: 'More files match. Narrow the pattern or the path.',
    });
  },
});

import * as z from 'zod';
import { defineTool } from './definition.ts';

const count = z.int().min(0).optional();

export const grepTool = defineTool({
  name: 'Grep',
  description: 'Search file contents with a ripgrep regex. Skips ignored and binary files.',
  parameters: z.object({
    pattern: z.string().min(1),
    path: z.string().optional().describe('File or folder'),
    glob: z.string().optional().describe('Such as *.ts'),
    type: z.string().optional().describe('Such as py'),
    output_mode: z.enum(['content', 'files_with_matches', 'count']).optional().describe('Default content'),
    '-i': z.boolean().optional().describe('Ignore case'),
    '-A': count.describe('Lines after'),
    '-B': count.describe('Lines before'),
    '-C': count.describe('Lines around'),
    head_limit: count.describe('Most lines to return, default 250'),
    offset: count.describe('Lines to skip'),
    multiline: z.boolean().optional().describe('Let a match span lines'),
  }),
  concurrent: true,
});

import * as z from 'zod';
import { defineTool } from './definition.ts';

export const readTool = defineTool({
  name: 'Read',
  description:
    'Read a text file, notebook, PDF or folder as numbered lines, at most 1000 a call. Paths may be relative to the working folder.',
  parameters: z.object({
    path: z.string().min(1),
    line_offset: z.int().min(0).optional().describe('First line, from 1'),
    n_lines: z.int().min(1).optional(),
  }),
  concurrent: true,
});

import * as z from 'zod';
import { defineTool } from './definition.ts';

export const writeTool = defineTool({
  name: 'Write',
  description: 'Write a whole file or append to it, creating its folders. To change part of a file, use Edit.',
  parameters: z.object({
    path: z.string().min(1),
    content: z.string(),
    mode: z.enum(['overwrite', 'append']).optional().describe('Default overwrite'),
  }),
  concurrent: false,
});

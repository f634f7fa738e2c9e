import * as z from 'zod';
import { defineTool } from './definition.ts';

export const editTool = defineTool({
  name: 'Edit',
  description:
    'Replace exact text in a file. Copy old_string from Read without the line numbers. It must occur once, unless replace_all is set.',
  parameters: z.object({
    path: z.string().min(1),
    old_string: z.string(),
    new_string: z.string(),
    replace_all: z.boolean().optional(),
  }),
  concurrent: false,
});

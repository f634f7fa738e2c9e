import * as z from 'zod';
import { defineTool } from './definition.ts';

export const notebookEditTool = defineTool({
  name: 'NotebookEdit',
  description: 'Replace or delete one cell of an .ipynb file, or insert one after cell_id (without it, at the top).',
  parameters: z.object({
    path: z.string().min(1),
    cell_id: z.string().optional().describe('As Read shows it'),
    new_source: z.string().optional().describe('Not needed to delete'),
    cell_type: z.enum(['code', 'markdown', 'raw']).optional(),
    edit_mode: z.enum(['replace', 'insert', 'delete']).optional().describe('Default replace'),
  }),
  concurrent: false,
});

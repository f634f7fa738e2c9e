import * as z from 'zod';
import { defineTool } from './definition.ts';

export const globTool = defineTool({
  name: 'Glob',
  description: 'List files by name, sorted. Skips ignored files.',
  parameters: z.object({
    pattern: z.string().min(1).describe('Such as **/*.{ts,js}. With no slash it matches at any depth'),
    path: z.string().optional().describe('Folder to search'),
  }),
  concurrent: true,
});

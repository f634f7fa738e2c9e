import * as z from 'zod';
import { defineTool } from './definition.ts';

export const readMediaFileTool = defineTool({
  name: 'ReadMediaFile',
  description: 'Look at a PNG, JPEG, GIF or WebP image.',
  parameters: z.object({ path: z.string().min(1) }),
  concurrent: true,
});

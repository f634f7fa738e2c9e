import * as z from 'zod';
import { defineTool } from './definition.ts';

export const fetchUrlTool = defineTool({
  name: 'FetchURL',
  description: "Get a web page's main text as Markdown, or a text file as it is. It runs no script and sends no login.",
  parameters: z.object({ url: z.string().trim().min(1).max(8192) }),
  concurrent: true,
});

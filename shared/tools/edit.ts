import * as z from 'zod';
import { defineTool } from './definition.ts';

const MAX_EDITS = 100;

/** Offered as required, yet a call with `edits` goes without it. So whatever came is passed on to the check below. */
const text = (z.string() as z.ZodType<string | undefined>).catch((fault) => fault?.value as undefined);

const replacement = z.strictObject({
  old_string: z.string(),
  new_string: z.string(),
  replace_all: z.boolean().optional(),
});

export const editTool = defineTool({
  name: 'Edit',
  description:
    'Replace exact text in a file. Copy old_string from Read without the line numbers. It must occur once, unless replace_all is set.',
  parameters: z
    .object({
      path: z.string().min(1),
      old_string: text,
      new_string: text,
      replace_all: z.boolean().optional(),
      edits: z.array(replacement).min(1).max(MAX_EDITS).optional(),
    })
    .superRefine((args, context) => {
      const refuse = (key: string, message: string) => context.addIssue({ code: 'custom', path: [key], message });
      for (const key of ['old_string', 'new_string'] as const) {
        if (!args.edits && typeof args[key] !== 'string') refuse(key, 'a string is required');
      }
      if (args.edits && (args.old_string !== undefined || args.new_string !== undefined || args.replace_all)) {
        refuse('edits', 'give either edits, or old_string, new_string and replace_all, but not both');
      }
    }),
  unlisted: ['edits'],
  concurrent: false,
});

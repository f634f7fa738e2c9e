import * as z from 'zod';
import { defineTool } from './definition.ts';

export const bashTool = defineTool({
  name: 'Bash',
  description:
    'Run a bash command in the working folder or cwd, with no stdin or terminal. Each call is a new shell: cd and variables do not carry over. What it leaves running ends when you finish.',
  parameters: z.object({
    command: z.string().min(1),
    cwd: z.string().optional(),
    timeout: z.number().positive().optional().describe('Seconds, default 300'),
    run_in_background: z.boolean().optional().describe('Return a task id at once. No default timeout'),
    outside_sandbox: z.boolean().optional().describe('Ask the user to let it out of the sandbox, if that made it fail'),
    description: z.string().optional().describe('What it does, in a few words'),
  }),
  concurrent: false,
  access: ({ command, cwd = '', outside_sandbox = false }) => [
    { kind: 'command', script: command, cwd, outsideSandbox: outside_sandbox },
  ],
  withPaths: (args, change) => (args.cwd ? { ...args, cwd: change(args.cwd) } : args),
});

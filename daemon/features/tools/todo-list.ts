import * as z from 'zod';
import { listTodos } from '../../../shared/domain/record.ts';
import { defineDaemonTool } from '../../runtime/tool.ts';

export const todoListTool = defineDaemonTool({
  name: 'TodoList',
  description:
    'Keeps the checklist that the user sees, for work of three or more steps. Send the whole list each time; leave out todos to read it.',
  parameters: z.object({
    todos: z
      .array(z.object({ title: z.string().max(500), status: z.enum(['pending', 'in_progress', 'done']) }))
      .max(100)
      .optional(),
  }),
  concurrent: false,
  effect: 'none',

  run({ todos }, { turn: { agent } }) {
    if (todos) agent.write({ type: 'todos.set', todos });
    return { content: listTodos(agent.record.todos).join('\n') || 'The list is empty.' };
  },
});

import * as z from 'zod';
import { killed } from '../../../shared/domain/record.ts';
import { cutMiddle, oneLine } from '../../../shared/domain/truncate.ts';
import { defineDelegationTool } from './parent.ts';

export const taskListTool = defineDelegationTool({
  name: 'TaskList',
  description: 'Lists the agents and background commands that you started, newest first.',
  parameters: z.object({ active_only: z.boolean().default(true), limit: z.int().min(1).max(200).default(20) }),
  concurrent: true,
  effect: 'none',

  offer: ({ mcpFolder }) =>
    mcpFolder ? { description: 'Lists the agents and swarms that were started in this folder, newest first.' } : {},

  async run({ active_only, limit }, parent) {
    const ids = await parent.taskIds(active_only);
    const rows = await Promise.all(ids.slice(0, limit).map((id) => parent.describe(id)));
    if (ids.length > limit) rows.push(`${ids.length - limit} older ones are not shown.`);
    const hint = parent.isNotified ? '' : ' active_only=false lists ended ones.';
    return {
      content:
        cutMiddle(rows.join('\n'), parent.maxChars) ||
        (active_only ? `No task is running.${hint}` : 'You have started no task.'),
    };
  },
});

export const taskOutputTool = defineDelegationTool({
  name: 'TaskOutput',
  description:
    "Gives a task's result, or its progress while it runs. You are told when a task ends, so do not poll; use block only when you cannot go on without it.",
  parameters: z.object({
    task_id: z.string(),
    block: z.boolean().default(false).describe('Wait for it to end'),
    timeout: z.number().min(0).max(3600).default(30).describe('Seconds to wait at most'),
  }),
  concurrent: true,
  effect: 'none',

  offer: ({ isNotified }) =>
    isNotified
      ? {}
      : {
          description:
            "Gives a task's result, or its progress while it runs. A call of Agent or AgentSwarm that takes long, or has run_in_background, returns a task_id instead of a result. You are not told when that task ends: collect it here, with block.",
        },

  run: ({ task_id, block, timeout }, parent) => parent.output(task_id, block ? timeout * 1000 : 0),
});

export const taskStopTool = defineDelegationTool({
  name: 'TaskStop',
  description: 'Ends a task of yours and every process that it started, and gives what it had so far.',
  parameters: z.object({ task_id: z.string(), reason: z.string().optional() }),
  concurrent: false,
  effect: 'none',

  async run({ task_id, reason }, parent) {
    await parent.stop(task_id, killed('parent', `Its parent stopped it${reason ? `: ${oneLine(reason, 300)}` : '.'}`));
    // Stopping it was the point, so its not completing is no error.
    return { ...(await parent.output(task_id, 0)), isError: false };
  },
});

import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { unframed } from '../../../shared/domain/notes.ts';
import { type AgentRecord, killed } from '../../../shared/domain/record.ts';
import { cutMiddle, oneLine } from '../../../shared/domain/truncate.ts';
import { isTaskRunning } from '../../drivers/agent/notices.ts';
import type { Task } from '../../journal/history.ts';
import { GRACE_MS } from '../../machine/hosts/lease.ts';
import type { Answer } from '../../runtime/answer.ts';
import { readCommandOutput } from '../../runtime/command-output.ts';
import { reportOn } from '../../runtime/tasks.ts';
import { type Call, defineDaemonTool } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';

export const taskListTool = defineDaemonTool({
  name: 'TaskList',
  description: 'Lists the agents and background commands that you started, newest first.',
  parameters: z.object({ active_only: z.boolean().default(true), limit: z.int().min(1).max(200).default(20) }),
  concurrent: true,
  effect: 'none',

  async run({ active_only, limit }, { turn, maxChars }) {
    const tasks = [...turn.agent.history.tasks.values()].filter((task) => !active_only || isTaskRunning(turn, task));
    const rows = await Promise.all(
      tasks
        .slice(-limit)
        .toReversed()
        .map((task) => describe(turn, task)),
    );
    if (tasks.length > limit) rows.push(`${tasks.length - limit} older ones are not shown.`);
    return {
      content:
        cutMiddle(rows.join('\n'), maxChars) || (active_only ? 'No task is running.' : 'You have started no task.'),
    };
  },
});

export const taskOutputTool = defineDaemonTool({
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

  async run({ task_id, block, timeout }, call) {
    const task = ownTask(call.turn, task_id);
    if (block && isTaskRunning(call.turn, task)) await call.turn.waitFor(endOf(call.turn, task, timeout * 1000));
    return stateOf(task, call);
  },
});

export const taskStopTool = defineDaemonTool({
  name: 'TaskStop',
  description: 'Ends a task of yours and every process that it started, and gives what it had so far.',
  parameters: z.object({ task_id: z.string(), reason: z.string().optional() }),
  concurrent: false,
  effect: 'none',

  async run({ task_id, reason }, call) {
    const { turn } = call;
    const task = ownTask(turn, task_id);
    turn.services.turns
      .get(task.id)
      ?.stop(killed('parent', `Its parent stopped it${reason ? `: ${oneLine(reason, 300)}` : '.'}`));
    if (task.kind === 'command') await turn.processes.endCommand(task.id);
    await endOf(turn, task, GRACE_MS * 3);
    // Stopping it was the point, so its not completing is no error.
    return { ...(await stateOf(task, call)), isError: false };
  },
});

function ownTask({ agent }: Turn, id: string): Task {
  const task = agent.history.tasks.get(id.trim());
  if (task) return task;
  const choices = [...agent.history.tasks.keys()].slice(-20).join(', ') || 'none';
  throw new AgentdError('unknown', `You have no task "${oneLine(id, 40)}". Your latest tasks: ${choices}.`);
}

async function endOf(turn: Turn, task: Task, timeoutMs: number): Promise<void> {
  const waiting = new AbortController();
  const signal = AbortSignal.any([waiting.signal, turn.signal]);
  async function commandEnd(): Promise<void> {
    while (isTaskRunning(turn, task)) await once(turn.agent, 'event', { signal });
  }
  await Promise.race([
    turn.services.turns.get(task.id)?.done ?? commandEnd(),
    sleep(timeoutMs, null, { signal }),
  ]).catch(() => {});
  waiting.abort();
}

async function stateOf(task: Task, { turn, maxChars }: Call): Promise<Answer> {
  const resultChars = turn.setting.config.limits.summaryMaxChars;
  if (!isTaskRunning(turn, task))
    return reportOn(turn.services.registry, turn.agent, task, { resultChars, totalChars: maxChars });
  const output =
    task.kind === 'command' && (await readCommandOutput(turn.agent, task.id, Math.min(resultChars, maxChars)));
  return { content: `${await describe(turn, task)}${output ? `\nOutput so far:\n${unframed(output)}` : ''}` };
}

async function describe(turn: Turn, task: Task): Promise<string> {
  const label = `${task.id} (${unframed(task.description)})`;
  if (task.kind === 'command')
    return `${label}: command, ${isTaskRunning(turn, task) ? 'running' : (task.commandStatus ?? 'ended')}`;
  const record = await turn.services.registry.record(task.id).catch(() => undefined);
  return `${label}: ${record ? describeRecord(record) : 'removed'}`;
}

export function describeRecord(record: AgentRecord): string {
  const state = [record.status, record.reason, record.activity].filter(Boolean).join(', ');
  return record.members
    ? `swarm, ${state}, ${record.members.completed} of ${record.members.total} completed`
    : `${record.type} agent, ${state}, ${record.steps} steps`;
}

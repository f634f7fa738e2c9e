import { note, unframed } from '../../shared/domain/notes.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import { cutMiddle } from '../../shared/domain/truncate.ts';
import { describeSwarm } from '../drivers/swarm/report.ts';
import { adviceOnWorktree } from '../features/worktrees/advice.ts';
import type { Agent } from '../journal/agent.ts';
import { resultPath } from '../journal/agent-files.ts';
import type { Task } from '../journal/history.ts';
import type { Registry } from '../journal/registry.ts';
import type { Answer } from './answer.ts';
import { attributes } from './attributes.ts';
import { readCommandOutput } from './command-output.ts';
import { type Allowance, countReturned } from './returned.ts';

/** Of an allowance, what the frame and the advice around a result may take. */
const FRAME_CHARS = 500;
const SMALLEST_RESULT_CHARS = 200;

/** How a task ended, in words for the model that started it. */
export async function reportOn(registry: Registry, owner: Agent, task: Task, allowance: Allowance): Promise<Answer> {
  const reports = [task.id];
  const room = Math.max(SMALLEST_RESULT_CHARS, Math.min(allowance.resultChars, allowance.totalChars - FRAME_CHARS));
  if (task.kind === 'command') {
    const output = unframed(await readCommandOutput(owner, task.id, room));
    const status = task.commandStatus ?? 'it was ended with your last turn';
    return { reports, content: note(`Background command ${task.id} has ended: ${status}. Its output:\n${output}`) };
  }
  const record = await registry.record(task.id).catch(() => undefined);
  if (!record || record.status === 'idle') {
    const content = note(`Agent ${task.id} has no result: it could not be started, or has been removed.`);
    return { reports, content, isError: true };
  }
  const content =
    task.kind === 'swarm'
      ? await registry.use(task.id, (swarm) => describeSwarm(registry, swarm, allowance))
      : frameResult(record, room);
  await countReturned(registry, record.id, content);
  return { reports, content, isError: record.status !== 'completed' && record.reason !== 'members' };
}

/** The answer to a call of the last reply that was cut short after it had started an agent or a swarm. */
export async function reportOnCall(
  registry: Registry,
  owner: Agent,
  index: number,
  allowance: Allowance,
): Promise<Answer | undefined> {
  const isOfCall = (task: Task) =>
    task.kind !== 'command' && !task.within && task.step === owner.record.steps && task.index === index;
  const task = [...owner.history.tasks.values()].find(isOfCall);
  return task && reportOn(registry, owner, task, allowance);
}

export function frameResult(record: AgentRecord, room: number): string {
  const { id, type, status, reason, result, partial } = record;
  const facts = attributes({ agent_id: id, type, status, reason, partial });
  const body = cutMiddle(unframed(result ?? '(nothing)'), room, resultPath(record.dir));
  return [
    `<agent_result ${facts}>`,
    body,
    '</agent_result>',
    ...record.notes.map(unframed),
    ...adviceOnWorktree(record),
    adviceOn(record),
  ].join('\n');
}

function adviceOn({ id, status, reason, error, partial }: AgentRecord): string {
  // Not an order: a small model would obey it, and start the finished work again.
  if (status === 'completed') return `It has finished. (For further work, it keeps its context under resume="${id}".)`;
  if (reason === 'user')
    return 'The user killed this agent on purpose. Do not restart it or redo its task unless they ask; go on with the rest.';
  const caveat = partial ? ' The text above is only what it had so far.' : '';
  return `${unframed(error ?? '')}${caveat} To continue it, call Agent with resume="${id}"; or do the task another way.`;
}

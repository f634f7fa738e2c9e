import { once } from 'node:events';
import { note } from '../../../shared/domain/notes.ts';
import type { Task } from '../../journal/history.ts';
import { reportOn } from '../../runtime/tasks.ts';
import type { Turn } from '../../runtime/turn.ts';
import { subfolderInstructions } from './instructions.ts';
import { remindersFor } from './reminders.ts';

/** A command of an earlier turn was ended with that turn, whether or not that was recorded. */
export const isTaskRunning = ({ services, agent }: Turn, task: Task): boolean =>
  task.kind !== 'command'
    ? services.turns.has(task.id)
    : task.commandStatus === undefined && task.step > agent.record.steps - agent.history.turn.steps;

/** Notices are not queued but derived from the events, so a crash can neither lose nor repeat one. */
const untoldTasks = (turn: Turn): Task[] =>
  [...turn.agent.history.tasks.values()].filter((task) => !task.reported && !isTaskRunning(turn, task));

export const hasNews = (turn: Turn): boolean => turn.agent.history.inbox.length > 0 || untoldTasks(turn).length > 0;

/** Resolves when there may be news: a child has ended, or the agent's own events have moved. */
export async function nextNews(turn: Turn): Promise<void> {
  const waiting = new AbortController();
  async function ownNews(): Promise<void> {
    while (!hasNews(turn)) await once(turn.agent, 'event', { signal: waiting.signal });
  }
  await Promise.race([ownNews(), ...turn.children.map((child) => child.done)]).catch(() => {});
  waiting.abort();
  turn.signal.throwIfAborted();
}

/** Gives the model, in one message, the results that it has not seen, what it was sent, and the loop's own note. */
export async function deliverNews(turn: Turn, roomChars: number, loopNote?: string): Promise<void> {
  const { agent, services, setting } = turn;
  const tasks = untoldTasks(turn);
  const allowance = {
    resultChars: setting.config.limits.summaryMaxChars,
    totalChars: Math.floor(roomChars / tasks.length),
  };
  const reports = await Promise.all(tasks.map((task) => reportOn(services.registry, agent, task, allowance)));
  turn.signal.throwIfAborted();

  const { inbox } = agent.history;
  const { texts: reminders, told } = remindersFor(agent);
  const instructions = subfolderInstructions(turn, roomChars);
  const parts = [
    ...(tasks.some((task) => task.kind !== 'command') ? [note('Work that you started earlier has ended.')] : []),
    ...reports.map((report) => report.content),
    ...[...reminders, ...instructions.texts, ...(loopNote ? [loopNote] : [])].map(note),
    ...inbox,
  ];
  if (parts.length === 0) return;
  agent.write({
    type: 'message.user',
    content: parts.join('\n\n'),
    taken: inbox.length,
    told: instructions.texts.length > 0 ? { ...told, ...instructions.told } : told,
    reports: tasks.map(({ id }) => id),
  });
}

import { once } from 'node:events';
import { note, unframed } from '../../../shared/domain/notes.ts';
import type { Outcome } from '../../../shared/domain/record.ts';
import type { Task } from '../../journal/history.ts';
import { isTaskRunning, readerOf, reportOnTask } from '../../runtime/tasks.ts';
import type { Turn } from '../../runtime/turn.ts';
import { deliverAttachments } from './attachments.ts';
import { subfolderInstructions } from './instructions.ts';
import { remindersFor } from './reminders.ts';

/** Notices are not queued but derived from the events, so a crash can neither lose nor repeat one. */
const untoldTasks = (turn: Turn): Task[] =>
  [...turn.agent.history.tasks.values()].filter((task) => !task.reported && !isTaskRunning(turn, task));

export const hasNotices = (turn: Turn): boolean => turn.agent.history.inbox.length > 0 || untoldTasks(turn).length > 0;

/** To an answer: true if the agent has to go on, as it does for any notice, and an outcome if it has failed after all. */
export async function objectionOfPlugins(turn: Turn): Promise<boolean | Outcome> {
  for (const plugin of turn.plugins.toReversed()) {
    const objection = hasNotices(turn) || (await plugin.beforeEnd?.());
    if (objection) return objection;
  }
  return false;
}

/** Resolves when there may be a notice: a child has ended, or the agent's own events have moved. */
export async function nextNotice(turn: Turn): Promise<void> {
  const waiting = new AbortController();
  async function ownNotice(): Promise<void> {
    while (!hasNotices(turn)) await once(turn.agent, 'event', { signal: waiting.signal });
  }
  await Promise.race([ownNotice(), ...turn.children.map((child) => child.done)]).catch(() => {});
  waiting.abort();
  turn.signal.throwIfAborted();
}

/** Gives the model, in one message, the results that it has not seen, what it was sent, and the loop's own note. Attachments follow. */
export async function deliverNotices(turn: Turn, roomChars: number, loopNote?: string): Promise<void> {
  const { agent, services, run } = turn;
  const tasks = untoldTasks(turn);
  const reader = readerOf(run, Math.floor(roomChars / tasks.length));
  const reports = await Promise.all(tasks.map((task) => reportOnTask(services, agent, task, reader)));
  turn.signal.throwIfAborted();

  const { inbox, notes } = agent.history;
  const { texts: reminders, told } = remindersFor(agent);
  const instructions = subfolderInstructions(turn, roomChars);
  const parts = [
    ...(tasks.some((task) => task.kind !== 'command') ? [note('Work that you started earlier has ended.')] : []),
    // A command's output may hold a secret that became known only after it started.
    ...reports.map((report) => run.secrets.masker.mask(report.content)),
    ...[...notes.map(unframed), ...reminders, ...instructions.texts, ...(loopNote ? [loopNote] : [])].map(note),
    ...inbox,
  ];
  if (parts.length > 0)
    agent.write({
      type: 'message.user',
      content: parts.join('\n\n'),
      taken: inbox.length,
      notes: notes.length || undefined,
      told: instructions.texts.length > 0 ? { ...told, ...instructions.told } : told,
      reports: tasks.map(({ id }) => id),
    });
  await deliverAttachments(turn, roomChars);
}

// An answer ends the agent's background commands, and a model may not mean that.
import { setTimeout as sleep } from 'node:timers/promises';
import { unframed } from '../../../shared/domain/notes.ts';
import type { Task } from '../../journal/history.ts';
import { isTaskRunning } from '../../runtime/tasks.ts';
import type { Turn } from '../../runtime/turn.ts';
import { hasNotices, nextNotice } from './notices.ts';

const LONGEST_WAIT_MS = 10 * 60_000;
const SAYS_IT_WAITS =
  /\b(?:I(?:['’]ll|['’]m| will| am| shall)|let me|let['’]s) (?:\w+ ){0,3}wait(?:ing)?\b|^\W{0,5}(?:still |now )?waiting\b/im;
const WAITS_FOR_A_PERSON =
  /\bwait(?:ing)? (?:for|on|until) (?:your?|the user|further|any|(?:\w+ ){0,2}instructions?)\b/i;

const runningCommands = (turn: Turn): Task[] =>
  [...turn.agent.history.tasks.values()].filter((task) => task.kind === 'command' && isTaskRunning(turn, task));

/** What to tell a model that has answered while a command of its runs. One that says it waits is first let wait. */
export async function noteOnRunningCommands(turn: Turn, answer: string): Promise<string | undefined> {
  const running = runningCommands(turn).filter((task) => task.background);
  if (running.length === 0) return undefined;
  if (SAYS_IT_WAITS.test(answer) && !WAITS_FOR_A_PERSON.test(answer)) {
    const over = new AbortController();
    const limit = sleep(LONGEST_WAIT_MS, null, { signal: over.signal }).catch(() => {});
    await turn.waitFor(Promise.race([nextNotice(turn), limit])).finally(() => over.abort());
    if (hasNotices(turn)) return undefined;
  }
  const names = running.map(({ id, description }) => `${id} (${unframed(description)})`).join(', ');
  return `Still running: ${names}. Your answer would end that. If you need its result, wait for it with TaskOutput and block. Otherwise give your whole answer again.`;
}

/** Tells the reader of a stopped turn about commands that the agent may have counted on. */
export async function noteEndedCommands(turn: Turn): Promise<void> {
  const { processes, notes, outcome } = turn;
  const running = runningCommands(turn);
  for (const { id, description } of running)
    notes.add(`Background command ${id} (${description}) was still running, and was ended with the agent.`);
  if (
    outcome?.status === 'completed' &&
    processes.groups.size > running.length &&
    (await processes.liveGroups()) > running.length
  ) {
    notes.add('Processes that its commands had left running were ended with the agent.');
  }
}

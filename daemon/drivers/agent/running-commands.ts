// An answer ends the agent's background commands, and a model may not mean that.
import { setTimeout as sleep } from 'node:timers/promises';
import { unframed } from '../../../shared/domain/notes.ts';
import type { Task } from '../../journal/history.ts';
import type { Turn } from '../../runtime/turn.ts';
import { hasNews, isTaskRunning, nextNews } from './notices.ts';

const LONGEST_WAIT_MS = 10 * 60_000;
const SAYS_IT_WAITS =
  /\b(?:I(?:['’]ll|['’]m| will| am| shall)|let me|let['’]s) (?:\w+ ){0,3}wait(?:ing)?\b|^\W{0,5}(?:still |now )?waiting\b/im;
const WAITS_FOR_A_PERSON =
  /\bwait(?:ing)? (?:for|on|until) (?:your?|the user|further|any|(?:\w+ ){0,2}instructions?)\b/i;

export const runningCommands = (turn: Turn): Task[] =>
  [...turn.agent.history.tasks.values()].filter((task) => task.kind === 'command' && isTaskRunning(turn, task));

/** What to tell a model that has answered while a command of its runs. One that says it waits is first let wait. */
export async function noteOnRunningCommands(turn: Turn, answer: string): Promise<string | undefined> {
  const running = runningCommands(turn).filter((task) => task.background);
  if (running.length === 0) return undefined;
  if (SAYS_IT_WAITS.test(answer) && !WAITS_FOR_A_PERSON.test(answer)) {
    const over = new AbortController();
    const limit = sleep(LONGEST_WAIT_MS, null, { signal: over.signal }).catch(() => {});
    await turn.waitFor(Promise.race([nextNews(turn), limit])).finally(() => over.abort());
    if (hasNews(turn)) return undefined;
  }
  const names = running.map(({ id, description }) => `${id} (${unframed(description)})`).join(', ');
  return `Still running: ${names}. Your answer would end that. If you need its result, wait for it with TaskOutput and block. Otherwise give your whole answer again.`;
}

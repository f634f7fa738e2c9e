// The message that stands for the steps which compaction dropped.
import type { Message } from '../../../shared/domain/message.ts';
import { note, unframed } from '../../../shared/domain/notes.ts';
import { listTodos } from '../../features/tools/todo-list.ts';
import { cutToTokens, windowOf } from '../../runtime/context-window.ts';
import type { Turn } from '../../runtime/turn.ts';
import { isTaskRunning } from './notices.ts';

/** Of the window, for each list that is carried over. */
const LIST_SHARE = 0.03;

const BEFORE_SUMMARY = note('Your earlier steps have been replaced by this summary of them.');
const AFTER_SUMMARY = note('This is the latest message that you were sent.');

export function openingAfter(turn: Turn, summary: string, kept: readonly Message[]): string {
  const { firstRequest, latestRequest } = turn.agent.history;
  const isLatestKept =
    !latestRequest || kept.some(({ role, content }) => role === 'user' && content.includes(latestRequest));
  const latest = isLatestKept ? [] : [AFTER_SUMMARY, latestRequest];
  return [firstRequest, ...stateOfWork(turn), BEFORE_SUMMARY, summary, ...latest].join('\n\n');
}

/** What agentd knows for certain, so that it does not depend on the summary. */
function stateOfWork(turn: Turn): string[] {
  const { record, history } = turn.agent;
  const running = [...history.tasks.values()].filter((task) => !task.within && isTaskRunning(turn, task));
  const lists = {
    'Your todo list': listTodos(record.todos),
    'Tasks of yours that were running': running.map(({ id, kind, description }) => `${id} (${kind}): ${description}`),
    'Files that you had changed': record.changedFiles ?? [],
  };
  const parts = Object.entries(lists).flatMap(([title, lines]) =>
    lines.length > 0 ? [`${title}:`, cutToTokens(lines.join('\n'), windowOf(turn) * LIST_SHARE)] : [],
  );
  return parts.length > 0 ? [note(unframed(['When the summary below was written:', ...parts].join('\n')))] : [];
}

/** The model's own words in a compacted conversation's opening. */
export const summaryIn = ([, opening]: readonly Message[]): string =>
  opening?.content.split(BEFORE_SUMMARY).at(-1)?.split(AFTER_SUMMARY)[0] ?? '';

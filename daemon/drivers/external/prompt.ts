// What an external agent is sent. It has its own system prompt, so a type's prompt goes before its first task.
import type { Message } from '../../../shared/domain/message.ts';
import { note, unframed } from '../../../shared/domain/notes.ts';
import { cutMiddle, oneLine } from '../../../shared/domain/truncate.ts';
import { summarizeCall } from '../../../shared/view/call-summary.ts';
import { promptOf } from '../../config/placeholders.ts';
import { promptText } from '../../runtime/prompts.ts';
import type { Turn } from '../../runtime/turn.ts';

const RECAP_CHARS = 60_000;

/** With any that a crash may have kept it from storing. */
export const unanswered = (messages: readonly Message[]): string[] =>
  messages.slice(endOfAnswered(messages)).map(({ content }) => content);

export const endOfAnswered = (messages: readonly Message[]): number =>
  messages.findLastIndex(({ role }) => role !== 'user') + 1;

/** For a session that knows nothing yet. If it takes the place of an earlier one, it is told what happened there. */
export function openingOf({ agent, run }: Turn, masked: string[]): string[] {
  const { record, history } = agent;
  if (history.messages.length === 0) {
    const isSubagent = record.parentId ?? agent.lineage.at(-1)?.record.guest;
    const content = [isSubagent && promptText('subagent'), promptOf(run, history.type, record)].filter(Boolean);
    agent.write({ type: 'message.system', content: content.join('\n\n'), cwd: record.cwd });
  }
  const [system, ...earlier] = history.messages.slice(0, endOfAnswered(history.messages));
  const recap = recapOf(earlier);
  return [
    system?.content ?? '',
    masked.length > 0 ? noteOnMasks(masked) : '',
    recap && note(`Your earlier session could not be loaded. This is what happened in it:\n${recap}`),
  ].filter(Boolean);
}

const noteOnMasks = (files: string[]): string =>
  note(
    `You see copies of these files, without their secrets, and cannot change them: ${unframed(oneLine(files.join(', '), 1000))}. If the task needs one as it is, say in your answer that it takes --allow 'Read(ITS PATH)'.`,
  );

/** For one whose prompt was cancelled. Some then forget that prompt, and all that they did for it. */
export function reminderOf(messages: readonly Message[], from: number): string {
  const recap = recapOf(messages.slice(from, endOfAnswered(messages)));
  return note(
    `You were interrupted only so that you can read the message below. Unless that says otherwise, go on with your task. In case you have lost it, this went before:\n${recap}`,
  );
}

const recapOf = (messages: Message[]): string => cutMiddle(unframed(messages.flatMap(linesOf).join('\n')), RECAP_CHARS);

function linesOf(message: Message): string[] {
  if (message.role === 'system') return [];
  if (message.role === 'tool') return [`Its result: ${oneLine(message.content, 200)}`];
  if (message.role !== 'assistant') return [`You were told: ${message.content}`];
  return [
    ...(message.content ? [`You said: ${message.content}`] : []),
    ...message.calls.map(({ name, arguments: json }) => `You called: ${name} ${summarizeCall(name, json)}`),
  ];
}

import { type AssistantMessage, toolError } from '../../../shared/domain/message.ts';
import type { Outcome } from '../../../shared/domain/record.ts';
import { cutMiddle, oneLine } from '../../../shared/domain/truncate.ts';
import { jsonIn } from '../../../shared/schema/json-in.ts';
import { summarizeCall } from '../../../shared/view/call-summary.ts';
import type { Agent } from '../../journal/agent.ts';
import { finalAnswer, type History, openCalls } from '../../journal/history.ts';
import type { Registry } from '../../journal/registry.ts';
import { type Answer, writeAnswer } from '../../runtime/answer.ts';
import type { Allowance } from '../../runtime/returned.ts';
import { reportOnCall } from '../../runtime/tasks.ts';
import type { Turn } from '../../runtime/turn.ts';
import { setSwarmMode } from '../swarm/mode.ts';
import { runningCommands } from './running-commands.ts';
import { summaryIn } from './summary.ts';

const CALLS_RECALLED = 8;
const SIGN_OFF_CHARS = 200;
const PARTIAL_MAX_CHARS = 50_000;

/** Records the end of a turn whose processes and children are gone, and leaves a history that can be resumed. */
export async function endTurn(
  registry: Registry,
  agent: Agent,
  outcome: Outcome,
  notes: string[],
  { resultChars, totalChars }: Allowance,
): Promise<void> {
  const { history } = agent;
  const result = resultOf(agent, outcome);
  const open = openCalls(history.messages);
  const share = { resultChars, totalChars: Math.floor(totalChars / open.length) };
  for (const [index, call] of open) {
    const cutShort: Answer = toolError(
      `This call was interrupted (${outcome.status === 'completed' ? 'the turn ended' : outcome.reason}). It may have done all, part or none of its work: check before you repeat it.`,
    );
    writeAnswer(agent, index, call.name, (await reportOnCall(registry, agent, index, share)) ?? cutShort);
  }
  if (agent.record.swarmMode !== 'manual') setSwarmMode(agent, null);
  agent.write({ type: 'turn.ended', outcome, result, notes });
}

/** A person who resumes a child sees all that it says. A model sees only its result. */
export const isReadByModel = ({ id, caller, lineage }: Agent): boolean =>
  lineage.some(({ record }) => record.guest) || (caller?.history.tasks.get(id)?.step ?? -1) >= 0;

function resultOf(agent: Agent, outcome: Outcome): string | null {
  const { history } = agent;
  if (outcome.status !== 'completed') return workSoFar(history);
  const answer = finalAnswer(history.messages)?.content;
  if (!answer) return null;
  if ('data' in outcome) return jsonIn(answer);
  // Some models write their report beside a last call, and then only sign off.
  const isReport = ({ content, truncated }: AssistantMessage) =>
    !truncated && content.length > Math.max(SIGN_OFF_CHARS, answer.length * 2);
  const report = answer.length < SIGN_OFF_CHARS && isReadByModel(agent) && repliesOfTurn(history).findLast(isReport);
  return report ? `${answer}\n\nEarlier it wrote:\n${report.content}` : answer;
}

function repliesOfTurn({ messages, turn }: History): (AssistantMessage & { place: number })[] {
  const replies = [...messages.entries()].flatMap(([place, message]) =>
    message.role === 'assistant' ? { place, ...message } : [],
  );
  return replies.slice(Math.max(0, replies.length - turn.steps));
}

/** Tells the reader about commands that the agent may have counted on. */
export async function notesOnCommands(turn: Turn): Promise<string[]> {
  const { processes, signal } = turn;
  const running = runningCommands(turn);
  const notes = running.map(
    (task) => `Background command ${task.id} (${task.description}) was still running, and was ended with the agent.`,
  );
  const isCompleted = (signal.reason as Outcome).status === 'completed';
  if (isCompleted && processes.groups.size > running.length && (await processes.liveGroups()) > running.length) {
    notes.push('Processes that its commands had left running were ended with the agent.');
  }
  return notes;
}

/** What the model said in this turn and what it did last, since a stopped agent has written no report. */
function workSoFar(history: History): string | null {
  const { messages, turn } = history;
  const own = repliesOfTurn(history);
  const compacted = own.length < turn.steps ? summaryIn(messages) : '';
  const said = [...new Set([compacted, ...own.map((reply) => reply.content)].map((text) => text.trim()))].filter(
    Boolean,
  );
  const done = own
    .slice(-CALLS_RECALLED)
    .flatMap(({ place, calls }) =>
      calls.map((call, index) => {
        const answer = messages
          .slice(place + 1, place + 1 + calls.length)
          .find((m) => m.role === 'tool' && m.index === index);
        return `- ${call.name} ${summarizeCall(call.name, call.arguments)}: ${answer ? oneLine(answer.content, 200) : 'not finished'}`;
      }),
    )
    .slice(-CALLS_RECALLED);
  const parts = done.length > 0 ? [...said, `Last tool calls:\n${[...new Set(done)].join('\n')}`] : said;
  return parts.length > 0 ? cutMiddle(parts.join('\n\n'), PARTIAL_MAX_CHARS) : null;
}

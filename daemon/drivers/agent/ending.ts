import { jsonIn } from '../../../shared/domain/json.ts';
import { type AssistantMessage, toolError } from '../../../shared/domain/message.ts';
import type { Outcome } from '../../../shared/domain/record.ts';
import { cutMiddle, oneLine, tail } from '../../../shared/domain/truncate.ts';
import { summarizeCall } from '../../../shared/view/call-summary.ts';
import type { Agent } from '../../journal/agent.ts';
import { finalAnswer, type History, openCalls } from '../../journal/history.ts';
import { afterOutput, type LiveOutput } from '../../runtime/live-output.ts';
import { reportOnTask } from '../../runtime/tasks.ts';
import type { Reader, Services } from '../../runtime/turn.ts';

const CALLS_RECALLED = 8;
const LEAST_OUTPUT_CHARS = 1000;
const SIGN_OFF_CHARS = 200;
const PARTIAL_MAX_CHARS = 50_000;

/** Gives each open call a result, so that the history can be resumed, and resolves to the turn's own result. */
export async function closeConversation(
  services: Services,
  agent: Agent,
  outcome: Outcome,
  reader: Reader,
  output?: LiveOutput,
): Promise<string | null> {
  const { history, record } = agent;
  const result = resultOf(agent, outcome);
  const open = openCalls(history.messages);
  const share = { ...reader, totalChars: Math.floor(reader.totalChars / open.length) };
  const stopped = outcome.status === 'killed' ? 'killed' : 'interrupted';
  const note = `This call was interrupted (${outcome.status === 'completed' ? 'the turn ended' : outcome.reason}). It may have done all, part or none of its work: check before you repeat it.`;
  for (const [index, call] of open) {
    const child = [...history.tasks.values()].find(
      (task) => task.kind !== 'command' && !task.within && task.step === record.steps && task.index === index,
    );
    const printed = tail(output?.of(index) ?? '', Math.max(LEAST_OUTPUT_CHARS, share.totalChars));
    output?.end(index);
    const told = child ? await reportOnTask(services, agent, child, share) : toolError(afterOutput(printed, note));
    agent.writeResult(index, call.name, told.isError ? { ...told, stopped } : told);
  }
  if (agent.record.swarmMode !== 'manual') agent.setSwarmMode(null);
  return result;
}

/** A person who resumes a child sees all that it says. A model sees only its result. */
export const isReadByModel = ({ id, caller, lineage }: Agent): boolean =>
  lineage.some(({ record }) => record.guest) || caller?.history.tasks.get(id)?.step !== undefined;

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

/** What the model said in this turn and what it did last, since a stopped agent has written no report. */
function workSoFar(history: History): string | null {
  const { messages, turn } = history;
  const own = repliesOfTurn(history);
  const compacted = own.length < turn.steps ? (history.summary ?? '') : '';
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

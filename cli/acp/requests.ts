// Puts an approval, a plan or a question to the person at the editor.
import type { PermissionOption, ToolCallUpdate } from '@agentclientprotocol/sdk';
import type { Connection } from '../../shared/client/connection.ts';
import { decide } from '../../shared/client/requests.ts';
import { unlessAborted } from '../../shared/domain/async.ts';
import { messageOf } from '../../shared/domain/errors.ts';
import { kindOfId } from '../../shared/domain/ids.ts';
import type { Answer, Question, Request } from '../../shared/domain/request.ts';
import {
  answerOfChoice,
  answerOfReplies,
  type Choice,
  choicesFor,
  labelOf,
  replyOf,
} from '../../shared/view/answers.ts';
import { answerOf, formOf } from '../../shared/view/request-form.ts';
import { alwaysNote, detailOf } from '../../shared/view/requests.ts';
import { escapeControls } from '../../shared/view/text.ts';
import { diffContent, kindOf, markdown, verbatim } from './content.ts';
import type { Editor } from './editor.ts';

const OPTIONS: Record<Choice, Omit<PermissionOption, 'name'> & { name?: string }> = {
  approve: { optionId: 'allow', name: 'Allow', kind: 'allow_once' },
  always: { optionId: 'always', kind: 'allow_always' },
  save: { optionId: 'save', kind: 'allow_always' },
  deny: { optionId: 'reject', name: 'Reject', kind: 'reject_once' },
};
const NO_FORMS = 'My editor can show only questions with options. Ask me in your reply instead.';

/** Asks in the editor, and sends the answer. `callId` is that of the call, if the editor shows it already. */
export async function askInEditor(
  daemon: Connection,
  editor: Editor,
  request: Request,
  callId: string | undefined,
  closed: AbortSignal,
) {
  const toolCallId = callId ?? request.id;
  const title = request.agentId === editor.sessionId ? request.summary : `${request.agentId}: ${request.summary}`;
  if (!callId) editor.update({ sessionUpdate: 'tool_call', toolCallId, title, status: 'pending' });
  const end = (status: 'in_progress' | 'completed' | 'failed') =>
    editor.update({ sessionUpdate: 'tool_call_update', toolCallId, status });
  try {
    const { cwd } = await daemon.request('show', { id: request.agentId });
    const answer = await unlessAborted(ask(editor, request, { toolCallId, title }, cwd, closed), closed);
    // Before the decision, after which the call's own end may come at any moment.
    end(answer.verdict === 'denied' ? 'failed' : callId ? 'in_progress' : 'completed');
    await decide(daemon, request.id, answer);
  } catch (error) {
    if (!callId) end(closed.aborted ? 'completed' : 'failed');
    if (closed.aborted) return;
    editor.say(
      'agent_message',
      `\n\nagentd: ${request.id} could not be put to you (${messageOf(error)}). See \`agentd approvals\`.\n`,
    );
  }
}

async function ask(
  editor: Editor,
  request: Request,
  call: ToolCallUpdate,
  cwd: string,
  signal: AbortSignal,
): Promise<Answer> {
  if (request.kind === 'question') {
    // A model can ask again in its reply, but a script cannot, so its question stays open for another client.
    if (!editor.hasForms && kindOfId(request.agentId) === 'workflow' && !request.questions[0]?.options.length)
      throw new Error('this editor can show only questions with options');
    if (!editor.hasForms) return askByOptions(editor, request.questions, call, signal);
    return answerOf(request, await editor.fillIn(formOf(request), signal)) ?? answerOfChoice('deny');
  }
  const choices = choicesFor(request);
  const options = choices.map((choice) => ({ name: labelOf(request, choice), ...OPTIONS[choice] }));
  const chosen = await editor.choose({ ...call, ...describeRequest(request, cwd) }, options, signal);
  return answerOfChoice(choices.find((choice) => OPTIONS[choice].optionId === chosen) ?? 'deny');
}

function describeRequest(request: Exclude<Request, { kind: 'question' }>, cwd: string): Partial<ToolCallUpdate> {
  if (request.kind === 'plan') return { kind: 'switch_mode', content: [markdown(request.detail)] };
  const { tool, detail, format, why } = request;
  const shown = format === 'diff' ? diffContent(detail, cwd) : [verbatim(escapeControls(detailOf(request)).trimEnd())];
  return { kind: kindOf(tool), content: [...shown, verbatim(escapeControls(`${why} ${alwaysNote(request)}`.trim()))] };
}

/** Every editor can show a permission request, so each question becomes one. */
async function askByOptions(
  editor: Editor,
  questions: Question[],
  call: ToolCallUpdate,
  signal: AbortSignal,
): Promise<Answer> {
  if (questions.some(({ options }) => options.length === 0)) return answerOfChoice('deny', NO_FORMS);
  const replies: string[] = [];
  for (const question of questions) {
    const options = question.options.map(
      ({ label, description }, index): PermissionOption => ({
        optionId: `${index}`,
        name: description ? `${label}: ${description}` : label,
        kind: 'allow_once',
      }),
    );
    const skip = { ...OPTIONS.deny, name: 'Skip' };
    const chosen = await editor.choose({ ...call, title: question.question }, [...options, skip], signal);
    const picked = options.findIndex(({ optionId }) => optionId === chosen);
    if (picked < 0) return answerOfChoice('deny');
    replies.push(replyOf(question, [picked]));
  }
  return answerOfReplies(replies);
}

// Brings the requests of a session's whole tree to the editor.
import type { PermissionOption, ToolCallUpdate } from '@agentclientprotocol/sdk';
import type { Connection } from '../../shared/client/connection.ts';
import { decide } from '../../shared/client/requests.ts';
import { messageOf } from '../../shared/domain/errors.ts';
import type { Answer, Question, Request } from '../../shared/domain/request.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { unlessAborted } from '../../shared/domain/unless-aborted.ts';
import { answerOf, formOf } from '../../shared/view/request-form.ts';
import { quoted } from '../../shared/view/requests.ts';
import { spansOf, textOf } from '../../shared/view/text.ts';
import { diffContent, kindOf, markdown, verbatim } from './content.ts';
import type { Editor } from './editor.ts';

const ALLOW: PermissionOption = { optionId: 'allow', name: 'Allow', kind: 'allow_once' };
const REJECT: PermissionOption = { optionId: 'reject', name: 'Reject', kind: 'reject_once' };
const NO_FORMS = 'My editor can show only questions with options. Ask me in your reply instead.';

/** Oldest first, until the connection closes. `callIdOf` finds the call that the editor shows already. */
export async function relayRequests(
  daemon: Connection,
  editor: Editor,
  callIdOf: (request: Request) => string | undefined,
): Promise<void> {
  let shown = new AbortController();
  try {
    for (let request: Request | undefined; ; ) {
      const params = { id: editor.sessionId, whileOldest: request?.id ?? null };
      const [oldest] = (await daemon.request('approvals', params)).requests;
      shown.abort();
      shown = new AbortController();
      request = oldest;
      if (request) void relay(daemon, editor, request, callIdOf(request), shown.signal);
    }
  } catch {
    // Whoever waits for the agent reports a lost connection.
    shown.abort();
  }
}

async function relay(
  daemon: Connection,
  editor: Editor,
  request: Request,
  callId: string | undefined,
  settled: AbortSignal,
) {
  const toolCallId = callId ?? request.id;
  const title = request.agentId === editor.sessionId ? request.summary : `${request.agentId}: ${request.summary}`;
  if (!callId) editor.update({ sessionUpdate: 'tool_call', toolCallId, title, status: 'pending' });
  const end = (status: 'in_progress' | 'completed' | 'failed') =>
    editor.update({ sessionUpdate: 'tool_call_update', toolCallId, status });
  try {
    const { cwd } = await daemon.request('show', { id: request.agentId });
    const answer = await unlessAborted(ask(editor, request, { toolCallId, title }, cwd, settled), settled);
    // Before the decision, after which the call's own end may come at any moment.
    end(answer.verdict === 'denied' ? 'failed' : callId ? 'in_progress' : 'completed');
    await decide(daemon, request.id, answer);
  } catch (error) {
    if (!callId) end(settled.aborted ? 'completed' : 'failed');
    if (settled.aborted) return;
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
    if (!editor.hasForms) return askByOptions(editor, request.questions, call, signal);
    return answerOf(request, await editor.fillIn(formOf(request), signal)) ?? { verdict: 'denied' };
  }
  const choice =
    request.kind === 'plan'
      ? await editor.choose(
          { ...call, kind: 'switch_mode', content: [markdown(request.detail)] },
          [ALLOW, REJECT],
          signal,
        )
      : await askPermission(editor, request, call, cwd, signal);
  if (choice === 'allow' || choice === 'always') return { verdict: 'approved', always: choice === 'always' };
  return { verdict: 'denied' };
}

function askPermission(
  editor: Editor,
  { tool, detail, why, rules }: Request & { kind: 'permission' },
  call: ToolCallUpdate,
  cwd: string,
  signal: AbortSignal,
) {
  const spelled = () => quoted(detail).map((line) => spansOf(line).slice(1).map(textOf).join(''));
  const shown = ['Write', 'Edit'].includes(tool) ? diffContent(detail, cwd) : [verbatim(spelled().join('\n'))];
  const always: PermissionOption = {
    optionId: 'always',
    name: `Always allow ${oneLine(rules.join(', '), 100)}`,
    kind: 'allow_always',
  };
  return editor.choose(
    { ...call, kind: kindOf(tool), content: [...shown, verbatim(why)] },
    [ALLOW, always, REJECT],
    signal,
  );
}

/** Every editor can show a permission request, so each question becomes one. */
async function askByOptions(
  editor: Editor,
  questions: Question[],
  call: ToolCallUpdate,
  signal: AbortSignal,
): Promise<Answer> {
  if (questions.some(({ options }) => options.length === 0)) return { verdict: 'denied', reason: NO_FORMS };
  const answers: string[] = [];
  for (const { question, options } of questions) {
    const choices = options.map(
      ({ label, description }, place): PermissionOption => ({
        optionId: `${place}`,
        name: description ? `${label}: ${description}` : label,
        kind: 'allow_once',
      }),
    );
    const choice = await editor.choose({ ...call, title: question }, [...choices, { ...REJECT, name: 'Skip' }], signal);
    const chosen = options[Number(choice ?? Number.NaN)];
    if (!chosen) return { verdict: 'denied' };
    answers.push(chosen.label);
  }
  return { verdict: 'answered', answers };
}

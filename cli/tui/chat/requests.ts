// Approvals, plans and questions of the agent and all below it, one at a time.
import { sendAnswer } from '../../../shared/client/requests.ts';
import type { Answer, Question, Request } from '../../../shared/domain/request.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import {
  answerOfChoice,
  answerOfReplies,
  type Choice,
  CHOICE_WORDS,
  choicesFor,
  replyOf,
} from '../../../shared/view/answers.ts';
import { questionParts, requestLines } from '../../../shared/view/requests.ts';
import { toned } from '../../../shared/view/text.ts';
import { type Chat, notify, show } from './chat.ts';
import type { Menu } from './menu.ts';
import { recordOf, type Session } from './session.ts';

type Send = (answer: Answer) => Promise<void>;

const LABELS: Record<Choice, string> = {
  approve: 'Yes',
  always: 'Always in this session',
  save: 'Always, in every session',
  deny: 'No',
};

export function openRequests(session: Session): Request[] {
  const record = recordOf(session);
  if (!record || !session.store.isConnected) return [];
  return [record, ...session.store.agents.descendantsOf(record.id)]
    .flatMap(({ requests }) => requests)
    .toSorted((a, b) => Date.parse(a.createdAt) - Date.parse(b.createdAt));
}

/** Drops a request that was answered elsewhere, and puts the next. None takes over from a message that is being typed. */
export function updateRequestMenu(chat: Chat): void {
  const requests = openRequests(chat.session);
  if (!requests.some(({ id }) => id === chat.asking?.requestId)) chat.asking = null;
  const [request] = requests;
  if (!request || chat.asking || chat.menu || chat.editor.text) return;

  const put = (menu: Menu) => {
    chat.asking = { requestId: request.id, menu, since: Date.now() };
  };
  const send: Send = async (answer) => {
    await sendAnswer(chat.session.store, request.id, answer);
    if (answer.verdict !== 'answered') notify(chat, confirmationOf(request, answer));
  };
  if (request.kind === 'question') return askNextQuestion(chat, request.questions, [], put, send);
  // In the scrollback, where it fits however long it is.
  show(chat, requestLines(request));
  put(approvalMenu(request, send));
}

function approvalMenu(request: Request, send: Send): Menu {
  const isPlan = request.kind === 'plan';
  const choices = choicesFor(request);
  const hints = {
    approve: isPlan ? 'leave plan mode and carry it out' : '',
    always: rulesOf(request),
    save: rulesOf(request),
    deny: '',
  };
  return {
    title: isPlan ? 'Accept this plan?' : `Allow ${oneLine(request.summary, 100)}?`,
    choices: choices.map((choice) => ({ label: LABELS[choice], hint: hints[choice], words: CHOICE_WORDS[choice] })),
    selected: 0,
    hint: `Enter to choose, or type ${isPlan ? 'what to change' : 'a reason to deny'}`,
    onPick: ([index = 0]) => send(answerOfChoice(choices[index] ?? 'deny')),
    onText: (reason) => send(answerOfChoice('deny', reason)),
  };
}

const rulesOf = (request: Request): string =>
  request.kind === 'permission' ? oneLine(request.rules.join(', '), 300) : '';

function confirmationOf(request: Request, answer: Exclude<Answer, { verdict: 'answered' }>): string {
  const [yes, no] = request.kind === 'plan' ? ['Accepted', 'Rejected'] : ['Allowed', 'Denied'];
  if (answer.verdict === 'denied') return answer.reason ? `${no}: ${oneLine(answer.reason, 200)}` : `${no}.`;
  return answer.always ? `Allowed from now on: ${rulesOf(request)}` : `${yes}.`;
}

function askNextQuestion(chat: Chat, questions: Question[], replies: string[], put: (menu: Menu) => void, send: Send) {
  const asked = questions[replies.length];
  if (!asked) return;
  const { question, options, multiSelect } = asked;
  const reply = (text: string): unknown =>
    replies.length + 1 < questions.length
      ? askNextQuestion(chat, questions, [...replies, text], put, send)
      : send(answerOfReplies([...replies, text]));
  const how = multiSelect ? 'Space to tick, Enter to choose, or type' : 'Enter to choose, or type';
  const [first, rest] = questionParts(question);
  show(chat, [[toned('warn', '? '), first], ...rest]);
  put({
    title: questions.length > 1 ? `Question ${replies.length + 1} of ${questions.length}` : 'Your answer',
    choices: options.map(({ label, description }) => ({ label, hint: description })),
    selected: 0,
    ticked: multiSelect ? new Set() : undefined,
    hint: `${options.length ? how : 'Type'} your own answer`,
    onPick: (picked) => reply(replyOf(asked, picked)),
    onText: reply,
  });
}

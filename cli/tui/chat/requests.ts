// Approvals, plans and questions of the agent and all below it, one at a time.
import { sendAnswer } from '../../../shared/client/requests.ts';
import type { Answer, Question, Request } from '../../../shared/domain/request.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { AnswerGuard } from '../../../shared/view/answer-guard.ts';
import {
  answerOfChoice,
  answerOfReplies,
  CHOICE_WORDS,
  choicesFor,
  labelOf,
  replyOf,
} from '../../../shared/view/answers.ts';
import { headingOf, questionParts, requestLines, titleOf } from '../../../shared/view/requests.ts';
import { dim, toned } from '../../../shared/view/text.ts';
import { callAttentionTo } from '../../terminal/attention.ts';
import { type Chat, notify, show } from './chat.ts';
import type { Menu } from './menu.ts';
import { recordOf, type Session } from './session.ts';

type Send = (answer: Answer) => Promise<void>;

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
  const { asking } = chat;
  if (asking && !requests.some(({ id }) => id === asking.requestId)) {
    asking.guard.hide();
    if (!asking.isAnswered) show(chat, [dim('No longer asked.')]);
    chat.asking = null;
  }
  const [request] = requests;
  callAttentionTo(request);
  // A command's menu covers the request's.
  if (chat.menu) chat.asking?.guard.hide();
  else if (chat.asking && !chat.asking.guard.isShown) chat.asking.guard.show();
  if (!request || chat.asking || chat.menu || chat.editor.text) return;

  const guard = new AnswerGuard(() => chat.redraw());
  const put = (menu: Menu) => {
    const guarded = {
      ...menu,
      get hint() {
        return guard.isOpen ? menu.hint : 'One moment…';
      },
    };
    chat.asking = { requestId: request.id, menu: guarded, guard };
    guard.show();
  };
  const send: Send = async (answer) => {
    if (chat.asking?.requestId === request.id) chat.asking.isAnswered = true;
    await sendAnswer(chat.session.store, request.id, answer);
    if (answer.verdict !== 'answered') notify(chat, confirmationOf(request, answer));
  };
  const followed = chat.session.id ?? undefined;
  if (request.kind === 'question') {
    if (request.agentId !== followed) show(chat, [titleOf(request)]);
    return askNextQuestion(chat, request.questions, [], put, send);
  }
  // In the scrollback, where it fits however long it is.
  show(chat, requestLines(request, followed));
  put(approvalMenu(request, send));
}

function approvalMenu(request: Request, send: Send): Menu {
  const isPlan = request.kind === 'plan';
  const choices = choicesFor(request);
  return {
    // A long diff has pushed its heading off the screen.
    title: isPlan
      ? 'Accept this plan?'
      : request.kind === 'permission' && request.format
        ? `Allow ${headingOf(request)}?`
        : 'Allow it?',
    choices: choices.map((choice) => ({
      label: labelOf(request, choice),
      hint: isPlan && choice === 'approve' ? 'leave plan mode and carry it out' : '',
      words: CHOICE_WORDS[choice],
    })),
    selected: 0,
    hint: `Enter to choose, or type ${isPlan ? 'what to change' : 'a reason to deny'}`,
    onPick: ([index = 0]) => send(answerOfChoice(choices[index] ?? 'deny')),
    onText: (reason) => send(answerOfChoice('deny', reason)),
  };
}

function confirmationOf(request: Request, answer: Exclude<Answer, { verdict: 'answered' }>): string {
  const [yes, no] = request.kind === 'plan' ? ['Accepted', 'Rejected'] : ['Allowed', 'Denied'];
  if (answer.verdict === 'denied') return answer.reason ? `${no}: ${oneLine(answer.reason, 200)}` : `${no}.`;
  if (answer.save) return 'Allowed from now on. `agentd rules` lists saved rules, and removes them.';
  return answer.always ? 'Allowed for this session.' : `${yes}.`;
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

// Approvals, plans and questions of the agent and all below it, one at a time.
import type { Answer, Question, Request } from '../../../shared/domain/request.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { requestLines } from '../../../shared/view/requests.ts';
import { descendantsOf } from '../../../shared/view/tasks.ts';
import { toned } from '../../../shared/view/text.ts';
import { type Chat, notify, show } from './chat.ts';
import type { Menu } from './menu.ts';
import { recordOf, type Session } from './session.ts';

type Decide = (decision: Answer, said: string) => Promise<void>;

const YES = ['y', 'yes'];
const NO = ['n', 'no'];

export function openRequests(session: Session): Request[] {
  const record = recordOf(session);
  if (!record || !session.mirror.isConnected) return [];
  const below = [...descendantsOf(session.mirror.board, record.id).values()];
  return [...record.requests, ...below.flatMap((agent) => agent.record.requests)].toSorted(
    (a, b) => Date.parse(a.createdAt) - Date.parse(b.createdAt),
  );
}

/** Drops a request that was answered elsewhere, and puts the next. None takes over from a message that is being typed. */
export function updateAsking(chat: Chat): void {
  const requests = openRequests(chat.session);
  if (!requests.some(({ id }) => id === chat.asking?.requestId)) chat.asking = null;
  const [request] = requests;
  if (!request || chat.asking || chat.menu || chat.editor.text) return;

  const put = (menu: Menu) => {
    chat.asking = { requestId: request.id, menu, since: Date.now() };
  };
  const decide: Decide = async (decision, said) => {
    await chat.session.mirror.request('decide', { id: request.id, decision });
    if (said) notify(chat, said);
  };
  if (request.kind === 'question') return askInTurn(chat, request.questions, [], put, decide);
  // In the scrollback, where it fits however long it is.
  show(chat, requestLines(request));
  put(request.kind === 'plan' ? planMenu(decide) : permissionMenu(request, decide));
}

function permissionMenu({ summary, rules }: Request & { kind: 'permission' }, decide: Decide): Menu {
  const always = oneLine(rules.join(', '), 300);
  return {
    title: `Allow ${oneLine(summary, 100)}?`,
    choices: [
      { label: 'Yes', words: YES },
      { label: 'Always in this session', hint: always, words: ['a', 'always'] },
      { label: 'No', words: NO },
    ],
    selected: 0,
    hint: 'Enter to choose, or type a reason to deny',
    onPick: ([place]) =>
      place === 2
        ? decide({ verdict: 'denied' }, 'Denied.')
        : decide({ verdict: 'approved', always: place === 1 }, place ? `Allowed from now on: ${always}` : 'Allowed.'),
    onText: (reason) => decide({ verdict: 'denied', reason }, `Denied: ${oneLine(reason, 200)}`),
  };
}

const planMenu = (decide: Decide): Menu => ({
  title: 'Accept this plan?',
  choices: [
    { label: 'Yes', hint: 'leave plan mode and carry it out', words: YES },
    { label: 'No', words: NO },
  ],
  selected: 0,
  hint: 'Enter to choose, or type what to change',
  onPick: ([place]) =>
    place ? decide({ verdict: 'denied' }, 'Rejected.') : decide({ verdict: 'approved' }, 'Accepted.'),
  onText: (reason) => decide({ verdict: 'denied', reason }, `Rejected: ${oneLine(reason, 200)}`),
});

function askInTurn(
  chat: Chat,
  questions: Question[],
  answers: string[],
  put: (menu: Menu) => void,
  decide: Decide,
): void {
  const asked = questions[answers.length];
  if (!asked) return;
  const { question, options, multiSelect } = asked;
  const answer = (text: string) =>
    answers.length + 1 < questions.length
      ? askInTurn(chat, questions, [...answers, text], put, decide)
      : decide({ verdict: 'answered', answers: [...answers, text] }, '');
  const how = multiSelect ? 'Space to tick, Enter to choose, or type' : 'Enter to choose, or type';
  show(chat, [[toned('warn', '? '), oneLine(question, 2000)]]);
  put({
    title: questions.length > 1 ? `Question ${answers.length + 1} of ${questions.length}` : 'Your answer',
    choices: options.map(({ label, description }) => ({ label, hint: description })),
    selected: 0,
    ticked: multiSelect ? new Set() : undefined,
    hint: `${options.length ? how : 'Type'} your own answer`,
    onPick: (places) => answer(places.map((place) => options[place]?.label.trim() || place + 1).join(', ')),
    onText: answer,
  });
}

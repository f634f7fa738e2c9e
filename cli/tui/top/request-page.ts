import { sendAnswer } from '../../../shared/client/requests.ts';
import type { Answer, Request } from '../../../shared/domain/request.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { AnswerGuard } from '../../../shared/view/answer-guard.ts';
import { answerOfChoice, answerOfReplies, type Choice, choicesFor } from '../../../shared/view/answers.ts';
import { requestLines } from '../../../shared/view/requests.ts';
import { taskOf } from '../../../shared/view/swarm.ts';
import { dim, type Line, strong } from '../../../shared/view/text.ts';
import { wrap } from '../../../shared/view/wrap.ts';
import type { App, Page } from './page.ts';
import { textPage } from './text-pages.ts';

const CHOICE_KEYS: Record<Choice, string> = { approve: 'y', always: 'A', save: 'S', deny: 'n' };
/** Where a choice goes by another word than its name. */
const VERBS: Record<string, Partial<Record<Choice, string>>> = {
  plan: { approve: 'accept' },
  question: { deny: 'decline' },
};

/** One request in full. The page never moves on to another by itself, so a key can only decide this one. */
export function requestPage(app: App, request: Request): Page {
  const { id, agentId } = request;
  const asker = () => app.store.agents.get(agentId);
  const isOpen = () => asker()?.requests.some((open) => open.id === id) ?? false;
  let laidOut = { width: 0, rows: [] as Line[] };
  const guard = new AnswerGuard(() => app.redraw());
  guard.show();

  const record = asker();
  const text = textPage([strong(agentId), dim(` · ${oneLine(record ? taskOf(record) : '', 200)}`)], (width) => {
    if (width !== laidOut.width)
      laidOut = {
        width,
        rows: ['', ...requestLines(request, agentId)].flatMap((line) => wrap(line, width, app.measure)),
      };
    return laidOut.rows;
  });

  async function send(answer: Answer, done: string): Promise<Line> {
    app.back();
    await sendAnswer(app.store, id, answer);
    return `${done} ${agentId}: ${oneLine(request.summary, 200)}`;
  }

  function choose(choice: Choice): void {
    if (choice !== 'deny') return app.report(send(answerOfChoice(choice), 'Approved for'));
    app.ask({
      label: 'Deny, with a reason if you like:',
      submit: (reason) => send(answerOfChoice('deny', reason), 'Denied for'),
    });
  }

  function askForReplies(count: number, replies: string[]): void {
    app.ask({
      label: `Answer${count > 1 ? ` ${replies.length + 1} of ${count}` : ''}, by number or in words:`,
      submit(typed) {
        const given = typed.trim() ? [...replies, typed] : replies;
        return given.length < count ? askForReplies(count, given) : send(answerOfReplies(given), 'Answered');
      },
    });
  }

  const keys = choicesFor(request).map((choice) => ({
    key: CHOICE_KEYS[choice],
    does: VERBS[request.kind]?.[choice] ?? choice,
    action: () => choose(choice),
  }));
  if (request.kind === 'question')
    keys.unshift({ key: 'Enter', does: 'answer', action: () => askForReplies(request.questions.length, []) });
  const offered = () => (guard.isOpen && isOpen() ? keys : []);

  return {
    draw(size, now) {
      const lines = text.draw(size, now);
      return isOpen() ? lines : lines.with(0, strong(`${id} is no longer asked.`));
    },
    hints: () => [...offered().map(({ key, does }): [string, string] => [key, does]), ...text.hints()],
    close: () => guard.hide(),
    press(key) {
      const bound = keys.find((each) => each.key === (key === 'return' ? 'Enter' : key));
      if (!bound) text.press(key);
      else if (guard.admits() && isOpen()) bound.action();
    },
  };
}

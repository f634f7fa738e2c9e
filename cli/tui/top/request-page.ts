import type { Answer, Request } from '../../../shared/domain/request.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { requestLines } from '../../../shared/view/requests.ts';
import { taskOf } from '../../../shared/view/swarm.ts';
import { dim, type Line, strong } from '../../../shared/view/text.ts';
import { wrap } from '../../../shared/view/wrap.ts';
import type { Desk, Page } from './page.ts';
import { textPage } from './text-pages.ts';

/** A key that comes sooner was pressed before the request could be read. */
const TYPE_AHEAD_MS = 300;

/** One request in full. The page never moves on to another by itself, so a key can only decide this one. */
export function requestPage(desk: Desk, request: Request): Page {
  const { id, agentId } = request;
  const asker = () => desk.mirror.board.get(agentId)?.record;
  const isOpen = () => asker()?.requests.some((open) => open.id === id) ?? false;
  let laidOut = { width: 0, rows: [] as Line[] };
  let isArmed = false;
  setTimeout(() => {
    isArmed = true;
    desk.redraw();
  }, TYPE_AHEAD_MS);

  const record = asker();
  const text = textPage([strong(agentId), dim(` · ${oneLine(record ? taskOf(record) : '', 200)}`)], (width) => {
    if (width !== laidOut.width)
      laidOut = { width, rows: ['', ...requestLines(request)].flatMap((line) => wrap(line, width, desk.measure)) };
    return laidOut.rows;
  });

  async function decide(decision: Answer, done: string): Promise<Line> {
    desk.back();
    await desk.mirror.request('decide', { id, decision });
    return `${done} ${agentId}: ${oneLine(request.summary, 200)}`;
  }
  const approve = (always: boolean) => () => desk.report(decide({ verdict: 'approved', always }, 'Approved for'));
  const deny = () =>
    desk.ask({
      label: 'Deny, with a reason if you like:',
      submit: (reason) => decide({ verdict: 'denied', reason: reason.trim() || undefined }, 'Denied for'),
    });

  function answer(count: number, answers: string[]): void {
    desk.ask({
      label: `Answer${count > 1 ? ` ${answers.length + 1} of ${count}` : ''}, by number or in words:`,
      submit(typed) {
        const given = typed.trim() ? [...answers, typed] : answers;
        return given.length < count
          ? answer(count, given)
          : decide({ verdict: 'answered', answers: given }, 'Answered');
      },
    });
  }

  const choices: [key: string, does: string, action: () => void][] =
    request.kind === 'question'
      ? [
          ['Enter', 'answer', () => answer(request.questions.length, [])],
          ['n', 'decline', deny],
        ]
      : request.kind === 'plan'
        ? [
            ['y', 'accept', approve(false)],
            ['n', 'deny', deny],
          ]
        : [
            ['y', 'approve', approve(false)],
            ['A', 'always', approve(true)],
            ['n', 'deny', deny],
          ];
  const offered = () => (isArmed && isOpen() ? choices : []);

  return {
    draw(size, now) {
      const lines = text.draw(size, now);
      return isOpen() ? lines : lines.with(0, strong(`${id} is no longer asked.`));
    },
    hints: () => [...offered().map(([key, does]): [string, string] => [key, does]), ...text.hints()],
    press(key) {
      const choice = offered().find(([name]) => name === (key === 'return' ? 'Enter' : key));
      if (choice) choice[2]();
      else text.press(key);
    },
  };
}

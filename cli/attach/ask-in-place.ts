import { openSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { ReadStream } from 'node:tty';
import type { Connection } from '../../shared/client/connection.ts';
import { messageOf } from '../../shared/domain/errors.ts';
import type { Answer, Request } from '../../shared/domain/request.ts';
import { questionLines, requestLines } from '../../shared/view/requests.ts';
import { dim, strong } from '../../shared/view/text.ts';
import { inform, paint, warn } from '../terminal/output.ts';
import type { Progress } from './progress.ts';

/** A line that comes sooner was typed before the request could be read, so it answers nothing. */
const TYPE_AHEAD_MS = 250;

type Ask = (prompt: string) => Promise<string>;

/** Asks at the terminal, and sends the answer. The question stays on the screen until `signal`. */
export async function askInPlace(
  connection: Connection,
  request: Request,
  progress: Progress,
  signal: AbortSignal,
): Promise<void> {
  const release = progress.hold();
  // The terminal itself, since stdin may have carried the prompt or the items.
  const input = new ReadStream(openSync('/dev/tty', 'r'));
  const lines = createInterface({ input, terminal: false });
  const shownAt = Date.now();
  let isAwaited = true;
  signal.addEventListener('abort', () => {
    input.destroy();
    if (isAwaited) inform(dim('no longer asked'));
    release();
  });
  const ask: Ask = (prompt) =>
    new Promise((resolve) => {
      process.stderr.write(paint([strong(prompt)], process.stderr).replace(/\n$/, ' '));
      lines
        .removeAllListeners('line')
        .on('line', (line) => Date.now() - shownAt > TYPE_AHEAD_MS && resolve(line.trim()));
    });

  inform('');
  const decision = await (request.kind === 'question' ? askQuestions(request, ask) : askLeave(request, ask));
  isAwaited = false;
  await connection.request('decide', { id: request.id, decision }).catch((error) => warn(messageOf(error)));
}

async function askLeave(request: Request, ask: Ask): Promise<Answer> {
  for (const line of requestLines(request)) inform(line);
  const isPlan = request.kind === 'plan';
  for (;;) {
    const typed = await ask(
      isPlan ? 'Accept? y, n, or what to change:' : 'Allow? y, a (always), n, or a reason to deny:',
    );
    if (/^y(es)?$/i.test(typed)) return { verdict: 'approved' };
    if (/^a(lways)?$/i.test(typed)) return { verdict: 'approved', always: true };
    if (typed) return { verdict: 'denied', reason: /^no?$/i.test(typed) ? undefined : typed };
  }
}

async function askQuestions({ questions, agentId }: Request & { kind: 'question' }, ask: Ask): Promise<Answer> {
  inform(strong(`${agentId} asks`));
  const answers: string[] = [];
  for (const question of questions) {
    for (const line of questionLines(question)) inform(line);
    let answer = '';
    while (!answer) answer = await ask(question.options.length ? 'A number, or your own answer:' : 'Your answer:');
    answers.push(answer);
  }
  return { verdict: 'answered', answers };
}

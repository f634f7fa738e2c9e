import type { Connection } from '../../shared/client/connection.ts';
import { messageOf } from '../../shared/domain/errors.ts';
import type { Answer, Request } from '../../shared/domain/request.ts';
import { questionLines, requestLines } from '../../shared/view/requests.ts';
import { dim, strong } from '../../shared/view/text.ts';
import { inform, warn } from '../terminal/output.ts';
import type { Progress } from './progress.ts';
import { readAnswer } from './read-answer.ts';

type Ask = (prompt: string) => Promise<string>;

/** Asks at the terminal, and sends the answer. The question stays on the screen until `signal`. */
export async function askInPlace(
  connection: Connection,
  request: Request,
  progress: Progress,
  signal: AbortSignal,
): Promise<void> {
  if (signal.aborted) return;
  const release = progress.hold();
  let isAwaited = true;
  signal.addEventListener('abort', () => {
    if (isAwaited) inform(dim('no longer asked'));
    release();
  });
  const ask: Ask = (prompt) => readAnswer(prompt, signal);

  inform('');
  // Where the terminal has gone, the request stays open for another.
  const decision = await (request.kind === 'question' ? askQuestions(request, ask) : askLeave(request, ask)).catch(
    () => null,
  );
  isAwaited = false;
  if (decision)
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
    if (!isPlan && /^a(lways)?$/i.test(typed)) return { verdict: 'approved', always: true };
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

import type { Connection } from '../../shared/client/connection.ts';
import { sendAnswer } from '../../shared/client/requests.ts';
import { messageOf } from '../../shared/domain/errors.ts';
import { type Answer, isAboutHost, type Request } from '../../shared/domain/request.ts';
import { answerOfReplies, answerOfText, type Choice, choicesFor } from '../../shared/view/answers.ts';
import { questionLines, requestLines, titleOf } from '../../shared/view/requests.ts';
import { dim } from '../../shared/view/text.ts';
import { callAttentionTo } from '../terminal/attention.ts';
import { inform, warn } from '../terminal/output.ts';
import type { Progress } from './progress.ts';
import { readAnswer } from '../terminal/input.ts';

type Ask = (prompt: string) => Promise<string>;

/** Asks at the terminal, and sends the answer. The question stays on the screen until `signal`. `followed` is the id that the command waits for. */
export async function askInPlace(
  connection: Connection,
  request: Request,
  followed: string,
  progress: Progress,
  signal: AbortSignal,
): Promise<void> {
  if (signal.aborted) return;
  const release = progress.hold();
  let isAwaited = true;
  signal.addEventListener('abort', () => {
    if (isAwaited) inform(dim('\nno longer asked'));
    callAttentionTo(undefined);
    release();
  });
  callAttentionTo(request);
  const ask: Ask = (prompt) => readAnswer(prompt, signal);

  inform('');
  // Where the terminal has gone, the request stays open for another.
  const asking =
    request.kind === 'question' ? askQuestions(request, followed, ask) : askApproval(request, followed, ask);
  const answer = await asking.catch(() => null);
  isAwaited = false;
  if (answer) await sendAnswer(connection, request.id, answer).catch((error) => warn(messageOf(error)));
}

async function askApproval(request: Request, followed: string, ask: Ask): Promise<Answer> {
  for (const line of requestLines(request, followed)) inform(line);
  const keyOf = (choice: Choice) =>
    ({
      approve: 'y',
      always: 'a (always)',
      save: isAboutHost(request) ? 's (save for good)' : 's (save for this project)',
      deny: 'n',
    })[choice];
  const prompt =
    request.kind === 'plan'
      ? 'Accept? y, n, or what to change:'
      : `Allow? ${choicesFor(request).map(keyOf).join(', ')}, or a reason to deny:`;
  let answer: Answer | null = null;
  while (!answer) answer = answerOfText(request, await ask(prompt));
  return answer;
}

async function askQuestions(request: Request & { kind: 'question' }, followed: string, ask: Ask): Promise<Answer> {
  inform(titleOf(request, followed));
  const answers: string[] = [];
  for (const question of request.questions) {
    for (const line of questionLines(question)) inform(line);
    let answer = '';
    while (!answer) answer = await ask(question.options.length ? 'A number, or your own answer:' : 'Your answer:');
    answers.push(answer);
  }
  return answerOfReplies(answers);
}

import type { Connection } from '../../shared/client/connection.ts';
import { sendAnswer } from '../../shared/client/requests.ts';
import { messageOf } from '../../shared/domain/errors.ts';
import { type Answer, canBeSaved, type Request } from '../../shared/domain/request.ts';
import { answerOfReplies, answerOfText } from '../../shared/view/answers.ts';
import { questionLines, requestLines } from '../../shared/view/requests.ts';
import { dim, strong } from '../../shared/view/text.ts';
import { inform, warn } from '../terminal/output.ts';
import type { Progress } from './progress.ts';
import { readAnswer } from '../terminal/input.ts';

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
  const asking = request.kind === 'question' ? askQuestions(request, ask) : askApproval(request, ask);
  const answer = await asking.catch(() => null);
  isAwaited = false;
  if (answer) await sendAnswer(connection, request.id, answer).catch((error) => warn(messageOf(error)));
}

async function askApproval(request: Request, ask: Ask): Promise<Answer> {
  for (const line of requestLines(request)) inform(line);
  const prompt =
    request.kind === 'plan'
      ? 'Accept? y, n, or what to change:'
      : `Allow? y, a (always), ${canBeSaved(request) ? 's (save), ' : ''}n, or a reason to deny:`;
  let answer: Answer | null = null;
  while (!answer) answer = answerOfText(request, await ask(prompt));
  return answer;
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
  return answerOfReplies(answers);
}

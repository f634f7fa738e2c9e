import type { ToolResult } from '../../shared/domain/message.ts';
import { failed, type Outcome } from '../../shared/domain/record.ts';
import type { CheckedAnswer, DaemonLink, Loop, PlannedCall, Reply } from '../../shared/protocol/link.ts';
import type { Peer } from '../../shared/protocol/peer.ts';
import { counted } from '../../shared/view/numbers.ts';
import type { Commands } from '../commands/commands.ts';
import { runTool } from '../tools/run-tool.ts';
import { type FinishedCall, NOT_CIRCLING, observeStep } from './circling.ts';
import { readGitContext } from './git-context.ts';

const TRIES_FOR_AN_ANSWER = 3;
const REPEAT_WARNING =
  'You are repeating the same calls and getting the same results. Try something else, or answer with what you have. If you go on, you will be stopped.';
const SHORT_ANSWER_NOTE =
  'Your last message is all that the parent will see, and it is very short. Write the whole report now: what you found or changed, with paths, and what is left.';

interface LoopContext {
  loop: Loop;
  cwd: string;
  daemon: Peer<DaemonLink>;
  commands: Commands;
  signal: AbortSignal;
  reportOutput: (text: string) => void;
}

/** The loop of every agent: ask the model, run its calls, and go on until it answers or reaches a limit. */
export async function runLoop(context: LoopContext): Promise<void> {
  const { loop, cwd, daemon, commands } = context;
  const finish = (outcome: Outcome) => daemon.request('finish', { outcome });
  const checkAnswer = await answerChecker(loop);
  if (loop.opening)
    daemon.notify('open', { gitContext: loop.opening.wantsGitContext ? await readGitContext(cwd, commands) : '' });

  let circling = NOT_CIRCLING;
  let hasAskedAgain = false;
  let flawsInARow = 0;
  let note: string | undefined;
  for (let step = loop.firstStep ?? 1; step <= loop.maxSteps; step++) {
    const reply = await daemon.request('step', { note });
    note = undefined;
    flawsInARow = reply.flaw ? flawsInARow + 1 : 0;
    if (reply.flaw) {
      note = reply.flaw.advice;
      if (flawsInARow < TRIES_FOR_AN_ANSWER) continue;
      await finish(failed('no_answer', reply.flaw.error));
      return;
    }
    if (reply.calls.length > 0) {
      circling = observeStep(circling, await runCalls(context, reply.calls));
      if (circling.verdict === 'warn') note = REPEAT_WARNING;
      if (circling.verdict === 'stop') {
        await finish(failed('loop', 'It kept repeating the same calls with the same results.'));
        return;
      }
      continue;
    }
    const { outcome, objection } = checkAnswer(reply);
    if (objection && !hasAskedAgain && step < loop.maxSteps) {
      hasAskedAgain = true;
      note = objection;
      continue;
    }
    if (await finish(outcome)) return;
    // It has been sent back with news, such as a failed check. What it does next repeats nothing, and ends in a new answer.
    circling = NOT_CIRCLING;
    if (loop.schema) hasAskedAgain = false;
  }
  await finish(failed('max_steps', `It reached its limit of ${counted(loop.maxSteps, 'step')}.`));
}

/** Adjacent calls that are `concurrent` run together. The others run alone, in order. */
async function runCalls(context: LoopContext, calls: PlannedCall[]): Promise<FinishedCall[]> {
  const started: Promise<FinishedCall>[] = [];
  for (const [index, call] of calls.entries()) {
    if (!call.concurrent || !calls[index - 1]?.concurrent) await Promise.all(started);
    started.push(timeCall(context, call, index));
  }
  return Promise.all(started);
}

async function timeCall(context: LoopContext, call: PlannedCall, index: number): Promise<FinishedCall> {
  const start = performance.now();
  const { content, image } = await runCall(context, call.name, index);
  const result = content + (image?.base64 ?? '');
  return { name: call.name, arguments: call.arguments, result, ms: performance.now() - start };
}

async function runCall(
  { cwd, daemon, commands, signal, reportOutput }: LoopContext,
  name: string,
  index: number,
): Promise<ToolResult> {
  const answer = await daemon.request('beginCall', { index });
  if ('result' in answer) return answer.result;
  signal.throwIfAborted();
  const { args, ...grant } = answer.grant;
  const result = await runTool(name, args, { ...grant, cwd, commands, signal, reportOutput });
  daemon.notify('endCall', { index, result });
  return result;
}

export async function answerChecker({
  schema,
  summaryMinChars,
}: Pick<Loop, 'schema' | 'summaryMinChars'>): Promise<(reply: Pick<Reply, 'text' | 'textLength'>) => CheckedAnswer> {
  if (!schema) {
    return ({ textLength }) => ({
      outcome: { status: 'completed' },
      objection: textLength < summaryMinChars ? SHORT_ANSWER_NOTE : undefined,
    });
  }
  // Here rather than in the daemon, since a schema's patterns can take any time.
  const check = (await import('../../shared/domain/result-schema.ts')).compileSchema(schema);
  return ({ text = '' }) => {
    const verdict = check(text);
    if ('data' in verdict) return { outcome: { status: 'completed', data: verdict.data } };
    return {
      outcome: failed('invalid_result', `Its answer does not fit the schema: ${verdict.problem}.`),
      objection: `Your answer does not fit the schema: ${verdict.problem}. Send the corrected JSON alone.`,
    };
  };
}

import { failed, type Outcome } from '../../shared/domain/record.ts';
import { counted } from '../../shared/view/numbers.ts';
import { readGitContext } from '../context/git-context.ts';
import { judgeOf } from './answers.ts';
import type { LoopContext } from './context.ts';
import { runCalls } from './calls.ts';
import { type Circling, NOT_CIRCLING, observeStep } from './circling.ts';

const TRIES_FOR_AN_ANSWER = 3;
const CIRCLING =
  'You are repeating the same calls and getting the same results. Try something else, or answer with what you have. If you go on, you will be stopped.';

/** The loop of every agent: ask the model, run its calls, and go on until it answers or a brake fires. */
export async function runLoop(context: LoopContext): Promise<void> {
  const { job, daemon } = context;
  const finish = (outcome: Outcome) => daemon.request('finish', { outcome });
  const judge = await judgeOf(job);
  if (job.opening) await open(context, job.opening.wantsGitContext);

  let circling: Circling = NOT_CIRCLING;
  let hasAskedAgain = false;
  let flawsInARow = 0;
  let note: string | undefined;
  for (let step = job.firstStep ?? 1; step <= job.maxSteps; step++) {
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
      if (circling.verdict === 'warn') note = CIRCLING;
      if (circling.verdict === 'stop') {
        await finish(failed('loop', 'It kept repeating the same calls with the same results.'));
        return;
      }
      continue;
    }
    const { outcome, objection } = judge(reply);
    if (objection && !hasAskedAgain && step < job.maxSteps) {
      hasAskedAgain = true;
      note = objection;
    } else if (await finish(outcome)) {
      return;
    }
  }
  await finish(failed('max_steps', `It reached its limit of ${counted(job.maxSteps, 'step')}.`));
}

async function open({ job, daemon, commands }: LoopContext, wantsGitContext: boolean): Promise<void> {
  daemon.notify('open', {
    gitContext: wantsGitContext ? await readGitContext(job.cwd, commands) : '',
  });
}

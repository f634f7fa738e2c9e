// One answer about a host holds for all the agents of a run, so that a swarm asks once.
import { unlessAborted } from '../../../shared/domain/async.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import type { Decision } from '../../../shared/domain/request.ts';
import type { Turn } from '../../runtime/turn.ts';

const MAX_OPEN = 16;

interface Answers {
  given: Map<string, Decision>;
  open: Map<string, Promise<unknown>>;
}

const byRun = new WeakMap<Turn, Answers>();

/**
 * The answer that the run has on `subject`. If it has none, and no other agent is asking, `ask` is called.
 * `onWait` is called if the answer is still to come.
 */
export async function answerOn(
  turn: Turn,
  subject: string,
  ask: () => Promise<Decision>,
  onWait?: (answer: Promise<Decision>) => void,
): Promise<Decision> {
  const answers = byRun.get(turn.top) ?? { given: new Map(), open: new Map() };
  byRun.set(turn.top, answers);
  const given = answers.given.get(subject);
  if (given) return given;
  if (answers.open.size >= MAX_OPEN && !answers.open.has(subject))
    throw new AgentdError('refused', `${MAX_OPEN} other hosts are waiting for the user's answer.`);
  const answer = awaitAnswer(turn, answers, subject, ask);
  onWait?.(answer);
  return answer;
}

async function awaitAnswer(turn: Turn, { given, open }: Answers, subject: string, ask: () => Promise<Decision>) {
  // The agent that asks may be killed first, and then the next one asks.
  for (let other = open.get(subject); other; other = open.get(subject))
    await turn.heldUp('approval', `for the answer on ${subject}`, unlessAborted(other, turn.signal));
  const earlier = given.get(subject);
  if (earlier) return earlier;
  const asking = ask()
    .then((decision) => {
      if (decision.verdict !== 'withdrawn') given.set(subject, decision);
      return decision;
    })
    .finally(() => open.delete(subject));
  open.set(subject, Promise.allSettled([asking]));
  return asking;
}

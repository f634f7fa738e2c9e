import { AgentdError } from '../../../shared/domain/errors.ts';
import { type Question, spellOut } from '../../../shared/domain/request.ts';
import { isUnattended } from '../../runtime/permissions.ts';
import type { Turn } from '../../runtime/turn.ts';
import type { StepRunner } from './step.ts';

const SHORT_FOR = new Map(Object.entries({ y: 'yes', n: 'no' }));

export const askStep: StepRunner<'ask'> = async (context) => {
  const { turn, request, label } = context;
  context.begin();
  if (!isUnattended(turn))
    return { status: 'completed', value: await askPerson(turn, request.question, request.options, label) };
  if (request.default !== undefined) return { status: 'completed', value: request.default };
  throw new AgentdError(
    'refused',
    'ask(): nobody is there to answer. Resume the run with --on-ask wait, or give the question a default.',
  );
};

/** Null if the person declines to answer. */
export async function askPerson(
  turn: Turn,
  text: string,
  options: Question['options'],
  summary: string,
): Promise<string | null> {
  const question = { question: text, options, multiSelect: false };
  const decision = await turn.ask({ kind: 'question', questions: [question] }, summary);
  if (decision.verdict !== 'answered') return null;
  const answer = spellOut(question, decision.answers.join('\n'));
  // So that a script can compare it with its own option.
  const typed = answer.trim().toLowerCase();
  const named = (word?: string) => options.find(({ label }) => label.toLowerCase() === word)?.label;
  return named(typed) ?? named(SHORT_FOR.get(typed)) ?? answer;
}

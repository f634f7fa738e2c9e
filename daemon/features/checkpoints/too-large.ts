// Where a workspace is too large for checkpoints, a person decides, once for a whole run, whether commands may run.
import { unlessAborted } from '../../../shared/domain/async.ts';
import { labelOfCall } from '../../../shared/view/call-summary.ts';
import { formatCount } from '../../../shared/view/numbers.ts';
import { deny } from '../../runtime/denials.ts';
import { isUnattended } from '../../runtime/permissions.ts';
import type { CheckedCall } from '../../runtime/plugin.ts';
import type { Turn } from '../../runtime/turn.ts';

interface Question {
  answer: Promise<boolean>;
  isApproved?: boolean;
}

/** By the top turn, and then by workspace. */
const questions = new WeakMap<Turn, Map<string, Question>>();

export const isUncovered = ({ top }: Turn, root: string): boolean => questions.get(top)?.get(root)?.isApproved === true;

/** Throws a refusal unless the person agrees. */
export async function askToGoUncovered(
  turn: Turn,
  root: string,
  { name, args }: Pick<CheckedCall, 'name' | 'args'>,
): Promise<void> {
  const { checkpoints, file } = turn.run.config;
  const size = `${formatCount(checkpoints.maxFiles)} files or ${+(checkpoints.maxSize / 2 ** 30).toPrecision(3)} GiB`;
  const why = `${root} holds more than ${size}, so no checkpoint is taken, and what commands change there cannot be undone.`;
  const fix = `Work in a smaller folder, or under [checkpoints] in ${file} raise max_files or max_size, or set enabled = false.`;
  const call = { tool: name, summary: labelOfCall(name, JSON.stringify(args)) };
  if (isUnattended(turn)) {
    turn.top.notes.add(`Denied, with nobody to ask: ${why} ${fix}`);
    throw deny(
      turn,
      { ...call, by: 'unattended' },
      `This needs approval, and nobody is there to give it. ${why} Say so in your answer.`,
    );
  }

  const asked = questions.get(turn.top) ?? new Map<string, Question>();
  questions.set(turn.top, asked);
  async function ask(): Promise<boolean> {
    const detail = typeof args.command === 'string' ? args.command : JSON.stringify(args);
    const asking = { kind: 'permission' as const, tool: name, detail, why: `${why} ${fix}`, rules: [] };
    return (await turn.ask(asking, `${name} without checkpoints`)).verdict === 'approved';
  }
  const others = asked.get(root);
  const question = others ?? { answer: ask() };
  asked.set(root, question);
  try {
    question.isApproved = await (others
      ? turn.heldUp('approval', null, unlessAborted(others.answer, turn.signal))
      : question.answer);
  } catch {
    turn.signal.throwIfAborted();
    // The agent that asked has been stopped.
    if (asked.get(root) === question) asked.delete(root);
    return askToGoUncovered(turn, root, { name, args });
  } finally {
    if (!others && question.isApproved === undefined) asked.delete(root);
  }
  if (!question.isApproved)
    throw deny(turn, { ...call, by: 'user' }, `The user denied this call. ${why} Use the file tools, or report it.`);
  turn.top.notes.add(why);
}

// The branch that a queue lands on.
import { AgentdError } from '../../../../shared/domain/errors.ts';
import { branchName } from '../../../../shared/domain/merge-queue.ts';
import { oneLine } from '../../../../shared/domain/truncate.ts';
import type { Checkout } from '../../../../shared/domain/workspace.ts';
import { headOf } from '../../../machine/git/checkout.ts';
import { planMoves } from '../../../machine/git/move-refs.ts';
import { BRANCHES, ELSEWHERE, type RefMove, readRefs, refOfHead } from '../../../machine/git/refs.ts';
import { type Git, run } from '../../../machine/git/run.ts';

export interface Branch {
  /** Null while it does not exist. */
  tip: string | null;
  /** Then the checkout's files follow it. */
  isCheckedOut: boolean;
}

export async function readBranch(git: Git, { root }: Checkout, target: string): Promise<Branch> {
  const refs = await refsOf(git, root);
  const isCheckedOut = refOfHead(refs) === target;
  if (target === 'HEAD' && !isCheckedOut)
    throw new AgentdError('conflict', `${root} was on no branch, and is on one now. Start a new merge.`);
  if (refs[target] === ELSEWHERE)
    throw new AgentdError(
      'conflict',
      `The branch ${branchName(target)} is checked out in another worktree. Switch that to another branch, or name another with --branch.`,
    );
  return { tip: refs[target] ?? null, isCheckedOut };
}

/** The ref that is to move: the named branch, or else what is checked out. Throws if it could not move now. */
export async function chooseTarget(git: Git, into: Checkout, name: string | undefined): Promise<string> {
  const target = name === undefined ? refOfHead(await refsOf(git, into.root)) : await branchNamed(git, into, name);
  const { tip, isCheckedOut } = await readBranch(git, into, target);
  if (name !== undefined && isCheckedOut)
    throw new AgentdError('usage', `${name} is the branch that is checked out. Leave out --branch, or name another.`);
  await checkCanMove(git, into, { name: target, before: tip, after: await headOf(git, into) });
  return target;
}

export async function checkCanMove(git: Git, { root }: Checkout, move: RefMove): Promise<void> {
  const { conflicts } = await planMoves(git, root, [move]);
  if (conflicts.length > 0) throw new AgentdError('conflict', `Git is held up by ${conflicts.join(', ')}.`);
}

async function branchNamed(git: Git, into: Checkout, name: string): Promise<string> {
  const ref = BRANCHES + name;
  const normal = await run(git, into, ['check-ref-format', '--normalize', ref], { alsoFine: 1 });
  if (normal === ref && !/^(?:-|HEAD$|refs\/)/.test(name)) return ref;
  throw new AgentdError('usage', `"${oneLine(name, 80)}" cannot name a branch. Give a name such as agents/port.`);
}

async function refsOf(git: Git, root: string) {
  const refs = await readRefs(git, root);
  if (refs) return refs;
  throw new AgentdError('unavailable', `The repository of ${root} is gone, or cannot be read.`);
}

// The one way from a worktree's objects into another's. An agent can store any content under any name.
import { PassThrough } from 'node:stream';
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import type { Checkout } from '../../../shared/domain/workspace.ts';
import { type Git, run } from './run.ts';

/** Copies the history of `head` that is not the user's. A pack carries no names, so git works out each one from the content. */
export async function handOver(git: Git, from: Checkout, to: Checkout, head: string): Promise<void> {
  const pack = new PassThrough();
  const packing = ['pack-objects', '--revs', '--local', '--window=0', '--stdout', '--quiet'];
  // What a branch or a tag has needs no walk. Those of `to` are copies of the user's.
  const known = await run(git, to, ['rev-parse', '--not', '--branches', '--remotes', '--tags']);
  const input = `${head}\n${known && `${known}\n`}`;
  const steps = [
    run(git, from, packing, { input, to: pack }).finally(() => pack.end()),
    run(git, to, ['unpack-objects', '--strict', '-q'], { input: pack }).finally(() => pack.destroy()),
  ];
  const failures = (await Promise.allSettled(steps)).flatMap((step) => (step.status === 'rejected' ? step.reason : []));
  git.signal?.throwIfAborted();
  // When one end of the pipe fails, so does the other.
  if (failures.length > 0)
    throw new AgentdError(
      'unavailable',
      `The commits of the worktree ${from.root} cannot be copied. ${failures.map(messageOf).join(' ')}`,
    );
}

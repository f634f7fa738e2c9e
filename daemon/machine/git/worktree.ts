import { rm } from 'node:fs/promises';
import { basename } from 'node:path';
import type { Checkout } from '../../../shared/domain/workspace.ts';
import { withLocks } from '../path-locks.ts';
import { type Git, run, uninterruptible } from './run.ts';
import { findCheckout, type Snapshot } from './snapshot.ts';

/** Keeps a worktree's base from git's garbage collection. It names a tree, so no log shows it. */
const refOf = (root: string): string => `refs/agentd/${basename(root)}`;

/** Makes `root` a worktree on no branch, at the snapshot's commit and with its changes uncommitted. */
export async function addWorktree(git: Git, from: Checkout, root: string, start: Snapshot, base: string) {
  // A crash may have left an earlier try here. Nobody has worked in it.
  await rm(root, { recursive: true, force: true });
  let made: Checkout | undefined;
  try {
    // Git reads the other worktrees' entries as it adds one, and fails on one that is half written.
    const add = ['worktree', 'add', '--quiet', '--force', '--detach', '--no-checkout', root, start.head];
    made = await withLocks([from.commonDir], async () => {
      git.signal?.throwIfAborted();
      await run(uninterruptible(git), from, add);
      return findCheckout(uninterruptible(git), root);
    });
    await run(git, made, ['update-ref', refOf(root), base]);
    await run(git, made, ['read-tree', '--reset', '-u', start.tree]);
    await run(git, made, ['read-tree', '--reset', start.head]);
    return made;
  } catch (error) {
    if (made) await removeWorktree(git, made);
    throw error;
  }
}

/** Works on one that is damaged or half removed too, and after its repository has gone. */
export async function removeWorktree(git: Git, { root, gitDir, commonDir }: Checkout): Promise<void> {
  await rm(root, { recursive: true, force: true });
  await withLocks([commonDir], async () => {
    await rm(gitDir, { recursive: true, force: true });
    await run(uninterruptible(git), commonDir, ['update-ref', '-d', refOf(root)]).catch(() => {});
  });
}

import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Checkout, Worktree } from '../../../shared/domain/workspace.ts';
import { withLocks } from '../path-locks.ts';
import {
  allEnded,
  createPrivateFolder,
  lenderOf,
  pointAtPrivateFolder,
  privateCheckout,
  privateFolderOf,
} from './private-folder.ts';
import { type Git, run, terminatedBy, uninterruptible } from './run.ts';
import { copyIndex, headOf, type Snapshot } from './snapshot.ts';

/** In the user's repository, these keep a worktree's base and its first commit from git's garbage collection. */
const refsOf = (root: string): string[] => ['', '-head'].map((end) => `refs/agentd/${basename(root)}${end}`);

function keep(git: Git, made: Checkout, base: string, head: string): Promise<string> {
  const [baseRef, headRef] = refsOf(made.root);
  const input = terminatedBy('\n', [`update ${baseRef} ${base}`, `update ${headRef} ${head}`]);
  return run(uninterruptible(git), lenderOf(made), ['update-ref', '--stdin'], { input });
}

/**
 * Makes `root` a worktree on no branch, at the snapshot's commit and with its changes uncommitted. If `from` is a worktree
 * too, the snapshot must have been handed over.
 */
export async function addWorktree(git: Git, from: Checkout, root: string, start: Snapshot, base: string) {
  // A crash may have left an earlier try here. Nobody has worked in it.
  await removeFolders(root);
  const made = privateCheckout(from, root);
  try {
    await createPrivateFolder(git, from, made, start.head);
    await pointAtPrivateFolder(made);
    await allEnded([keep(git, made, base, start.head), run(git, made, ['read-tree', '--reset', '-u', start.tree])]);
    await run(git, made, ['read-tree', '--reset', start.head]);
    return made;
  } catch (error) {
    await removeWorktree(git, made);
    throw error;
  }
}

/** A stored home may hold a worktree that shares the user's git folder. Its old `gitDir` is the caller's to remove. */
export async function makePrivate(git: Git, linked: Worktree): Promise<Worktree> {
  const made = privateCheckout(linked, linked.root);
  const head = await headOf(git, linked);
  await createPrivateFolder(git, linked, made, head);
  await copyIndex(linked, join(made.gitDir, 'index'));
  await keep(git, made, linked.base, head);
  await rm(join(made.root, '.git'), { force: true });
  await pointAtPrivateFolder(made);
  return { ...linked, ...made };
}

export async function removeFolders(root: string): Promise<void> {
  for (const folder of [root, privateFolderOf(root)]) await rm(folder, { recursive: true, force: true });
}

/** Works on one that is damaged or half removed too, and after its repository has gone. */
export async function removeWorktree(git: Git, worktree: Checkout): Promise<void> {
  const { commonDir } = lenderOf(worktree);
  await removeFolders(worktree.root);
  await withLocks([commonDir], async () => {
    await rm(worktree.gitDir, { recursive: true, force: true });
    const input = terminatedBy(
      '\n',
      refsOf(worktree.root).map((ref) => `delete ${ref}`),
    );
    await run(uninterruptible(git), commonDir, ['update-ref', '--stdin'], { input }).catch(() => {});
  });
}

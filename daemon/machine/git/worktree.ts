import { randomUUID } from 'node:crypto';
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Checkout, Worktree } from '../../../shared/domain/workspace.ts';
import { privateFolderOf } from '../../../shared/node/home.ts';
import { dependenciesFolderOf } from '../dependency-plan.ts';
import { withLocks } from '../path-locks.ts';
import { type Deleter, deleteFolders } from '../trash.ts';
import { indexOf } from './fresh-index.ts';
import {
  createPrivateFolder,
  lenderOf,
  pointAtPrivateFolder,
  privateCheckout,
  type PrivateCheckout,
} from './private-folder.ts';
import { type Git, run, terminatedBy, uninterruptible } from './run.ts';
import { copyIndex, headOf, refreshIndex, resetIndex } from './checkout.ts';

/** Makes the folder of a worktree, on no branch at `head`, with no files and no index yet. */
export async function addWorktree(git: Git, from: Checkout, root: string, head: string): Promise<PrivateCheckout> {
  const made = await emptyWorktree(git, from, root);
  await addGitFolder(git, from, made, head);
  return made;
}

/** The first half of `addWorktree`. Files can be written while the second is done. */
export async function emptyWorktree(git: Git, from: Checkout, root: string): Promise<PrivateCheckout> {
  // A crash may have left an earlier try here. Nobody has worked in it.
  await removeFolders({ markVariable: git.mark.variable }, root);
  await mkdir(root, { recursive: true });
  return privateCheckout(from, root);
}

export async function addGitFolder(git: Git, from: Checkout, made: PrivateCheckout, head: string, settings?: string) {
  await createPrivateFolder(git, from, made, head, settings);
  await pointAtPrivateFolder(made);
}

/** For a worktree whose files are in place. */
export async function createIndex(git: Git, from: Checkout, made: Checkout, head: string): Promise<void> {
  await writeFile(indexOf(made), await indexAt(git, from, head, made.gitDir));
  await refreshIndex(git, made);
}

/** The content of the index for a worktree of `from`. It lacks only the times of that worktree's files. */
export async function indexAt(git: Git, from: Checkout, head: string, scratch: string): Promise<Buffer> {
  const draft = join(scratch, `index.${randomUUID()}`);
  try {
    await copyIndex(from, draft);
    // In `from`, since a split index has its other half there.
    await resetIndex(git, { ...from, index: draft }, head);
    return await readFile(draft);
  } finally {
    await rm(draft, { force: true });
  }
}

/** A stored home may hold a worktree that shares the user's git folder. Its old `gitDir` is the caller's to remove. */
export async function makePrivate(git: Git, linked: Worktree): Promise<Worktree> {
  const made = privateCheckout(linked, linked.root);
  const head = await headOf(git, linked);
  await createPrivateFolder(git, linked, made, head);
  await copyIndex(linked, join(made.gitDir, 'index'));
  await rm(join(made.root, '.git'), { force: true });
  await pointAtPrivateFolder(made);
  return { ...linked, ...made };
}

/** In the order of their removal. The last tells the next daemon that one was cut short. */
export const foldersOf = (root: string): string[] => [root, dependenciesFolderOf(root), privateFolderOf(root)];

export async function removeFolders(deleter: Deleter, root: string): Promise<void> {
  for (const folder of foldersOf(root)) await deleteFolders(deleter, [folder]);
}

/** 0.1.0 kept a worktree's git folder, and refs to its start, in the user's repository. That may have gone by now. */
export async function removeFromRepository(git: Git, worktree: Checkout & Pick<Worktree, 'base'>): Promise<void> {
  if (!worktree.base) return;
  const { commonDir } = lenderOf(worktree);
  await withLocks([commonDir], async () => {
    await rm(worktree.gitDir, { recursive: true, force: true });
    const input = terminatedBy(
      '\n',
      ['', '-head'].map((end) => `delete refs/agentd/${basename(worktree.root)}${end}`),
    );
    await run(uninterruptible(git), commonDir, ['update-ref', '--stdin'], { input }).catch(() => {});
  });
}

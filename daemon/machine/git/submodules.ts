// A worktree's submodules. Each gets a private git folder as the worktree does, so nothing is fetched.
import { lstat, realpath } from 'node:fs/promises';
import { join, relative } from 'node:path';
import type { Checkout, Submodule, Worktree } from '../../../shared/domain/workspace.ts';
import { isInside } from '../../../shared/node/paths.ts';
import { findCheckout, readHead } from './checkout.ts';
import { handOver } from './hand-over.ts';
import {
  addLender,
  createPrivateFolder,
  hasOwnRefs,
  pointAtPrivateFolder,
  type PrivateCheckout,
} from './private-folder.ts';
import { type Git, run } from './run.ts';
import { createIndex } from './worktree.ts';

/** With no link on the way to it. */
export const isPlainFolder = (path: string): Promise<boolean> =>
  Promise.all([lstat(path), realpath(path)]).then(
    ([stats, real]) => stats.isDirectory() && real === path,
    () => false,
  );

/** Those of the user's that are checked out, each before those inside it. */
export async function findSubmodules(git: Git, outer: Checkout): Promise<Submodule[]> {
  const listing = await run(git, outer, ['ls-files', '-z', '--stage']);
  const paths = new Set(Array.from(listing.matchAll(/(?:^|\0)160000 [^\t]+\t([^\0]+)/g), ([, path = '']) => path));
  const found: Submodule[] = [];
  for (const root of [...paths].map((path) => join(outer.root, path))) {
    if (!(await isPlainFolder(root))) continue;
    const checkout = await findCheckout(git, root).catch(() => git.signal?.throwIfAborted());
    if (!checkout || checkout.root !== root) continue;
    // A command may have written its `.git`, to be lent a repository that the sandbox hides.
    if (checkout.commonDir !== join(root, '.git') && !isInside(outer.commonDir, checkout.commonDir)) continue;
    const head = await readHead(git, checkout);
    if (head) found.push({ ...checkout, head }, ...(await findSubmodules(git, checkout)));
  }
  return found;
}

/** Those that a worktree still has, each with the commit that it is on now. */
export async function submodulesNow(git: Git, { submodules = [] }: Pick<Worktree, 'submodules'>): Promise<Submodule[]> {
  const found: Submodule[] = [];
  for (const submodule of submodules) {
    if (!(await isPlainFolder(submodule.root))) continue;
    const head = await readHead(git, submodule).catch(() => git.signal?.throwIfAborted());
    if (head) found.push({ ...submodule, head });
  }
  return found;
}

/** Those in which the agent has moved `HEAD`, or made a branch or a stash. The commits outlast a submodule's folder. */
export async function submodulesWithCommits(git: Git, worktree: Worktree): Promise<Submodule[]> {
  const found: Submodule[] = [];
  for (const submodule of worktree.submodules ?? []) {
    const head = await readHead(git, { ...submodule, root: worktree.root }).catch(() => git.signal?.throwIfAborted());
    if (head && (head !== submodule.head || (await hasOwnRefs(submodule)))) found.push(submodule);
  }
  return found;
}

/** For a worktree whose files, with those of the submodules of `from`, are in place. */
export async function addSubmodules(
  git: Git,
  from: Checkout,
  made: PrivateCheckout,
  submodules: Submodule[],
): Promise<Submodule[]> {
  const added: Submodule[] = [];
  const copies: [original: Checkout, copy: Checkout][] = [[from, made]];
  for (const original of submodules) {
    const { head, lender = original.commonDir } = original;
    const [outer, outerCopy] = copies.findLast(([{ root }]) => isInside(root, original.root)) ?? [from, made];
    const modules = join(outer.gitDir, 'modules');
    // Git knows its folder by the submodule's name, which is its path unless it has been moved.
    const name = isInside(modules, original.gitDir)
      ? relative(modules, original.gitDir)
      : relative(outer.root, original.root);
    const gitDir = join(outerCopy.gitDir, 'modules', name);
    const copy = { root: join(made.root, relative(from.root, original.root)), gitDir, commonDir: gitDir, lender };
    // It may have been removed before its files were stored.
    if (!(await isPlainFolder(copy.root))) continue;
    await createPrivateFolder(git, original, copy, head);
    await pointAtPrivateFolder(copy);
    if (original.lender) await handOver(git, original, copy, head);
    await createIndex(git, original, copy, head);
    if (!isInside(made.lender, lender)) await addLender(made, lender);
    copies.push([original, copy]);
    added.push({ ...copy, head });
  }
  return added;
}

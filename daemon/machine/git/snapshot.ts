// A checkout's files as a tree in its repository. The index, the branches and the stash are left as they are.
import { cp, lstat, mkdtemp, readdir, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { AgentdError, errnoOf, messageOf } from '../../../shared/domain/errors.ts';
import type { Checkout } from '../../../shared/domain/workspace.ts';
import { foldersFromRepositoryRoot } from '../../../shared/node/paths.ts';
import { changedPaths } from './diff.ts';
import { entriesOf, type Git, run, terminatedBy } from './run.ts';

export interface Snapshot {
  head: string;
  tree: string;
}

export async function findCheckout(git: Git, folder: string): Promise<Checkout> {
  const asked = ['rev-parse', '--path-format=absolute', '--show-toplevel', '--git-dir', '--git-common-dir'];
  const found = await run(git, folder, asked).catch((error: unknown) => {
    if (!messageOf(error).includes('not a git repository')) throw error;
    throw new AgentdError(
      'usage',
      `A worktree needs a git repository, and ${folder} is not in one. Run \`git init\` and commit, or work without a worktree and on this machine.`,
    );
  });
  const [root = '', gitDir = '', commonDir = ''] = found.split('\n');
  // A command may have planted a `core.worktree` or a `commondir`, to have agentd read and write elsewhere.
  const isInPlace = root === foldersFromRepositoryRoot(await realpath(folder))?.[0];
  if (isInPlace && [gitDir, dirname(dirname(gitDir))].includes(commonDir)) return { root, gitDir, commonDir };
  throw new AgentdError(
    'refused',
    `The repository of ${folder} leads elsewhere, so agentd will not work in it. Check core.worktree and commondir in ${gitDir}.`,
  );
}

export async function headOf(git: Git, checkout: Checkout): Promise<string> {
  const head = await run(git, checkout, ['rev-parse', '--quiet', '--verify', 'HEAD^{commit}'], { alsoFine: 1 });
  if (head) return head;
  throw new AgentdError(
    'usage',
    `A worktree starts from a commit, and ${checkout.root} has none yet. Commit something, or work without a worktree and on this machine.`,
  );
}

/** Files that count although git ignores them: those in `also`, and those that the tree `since` has. */
export interface Unignored {
  also?: string[];
  since?: string;
}

export async function snapshot(git: Git, checkout: Checkout, unignored: Unignored = {}): Promise<Snapshot> {
  const head = await headOf(git, checkout);
  return { head, tree: await withScratchIndex(checkout, (scratch) => writeTree(git, scratch, unignored)) };
}

/** Works on a copy of the index, whose cached sizes and times save git from reading every file. */
export async function withScratchIndex<T>(checkout: Checkout, use: (scratch: Checkout) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), 'agentd-index-'));
  const scratch = { ...checkout, index: join(folder, 'index') };
  try {
    await copyIndex(checkout, scratch.index);
    return await use(scratch);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export async function copyIndex({ gitDir }: Checkout, to: string): Promise<void> {
  // Git compares the index's own time with its entries' times, to know which it cannot trust. It would write through a link.
  await cp(join(gitDir, 'index'), to, { preserveTimestamps: true, dereference: true }).catch((error: unknown) => {
    if (errnoOf(error) !== 'ENOENT') throw error;
  });
}

export async function writeTree(git: Git, scratch: Checkout, { also = [], since }: Unignored): Promise<string> {
  await stageInnerRepositories(git, scratch);
  await run(git, scratch, ['add', '--all', '--sparse']);
  const tree = await run(git, scratch, ['write-tree']);
  const missing = since && since !== tree ? await changedPaths(git, scratch, since, tree, 'D') : [];
  const files: string[] = [];
  for (const path of new Set([...also, ...missing])) if (await isFile(join(scratch.root, path))) files.push(path);
  // A repository inside a checkout is an empty folder in its worktrees, which is no change to it.
  const links = since && since !== tree ? await linksIn(git, scratch, since) : [];
  const unopened = links.filter(({ contents }) => contents?.length === 0).map(({ entry }) => entry);
  if (files.length + unopened.length === 0) return tree;
  await run(git, scratch, ['update-index', '--add', '-z', '--stdin'], { input: terminatedBy('\0', files) });
  await run(git, scratch, ['update-index', '-z', '--index-info'], { input: terminatedBy('\0', unopened) });
  return run(git, scratch, ['write-tree']);
}

/** `git add` would run `git status` in each inner repository, under that one's configuration. Only its commit counts. */
async function stageInnerRepositories(git: Git, scratch: Checkout): Promise<void> {
  for (const flags of [['--remove', '--ignore-skip-worktree-entries'], ['--assume-unchanged']]) {
    const staged = await run(git, scratch, ['ls-files', '--stage', '-z']);
    const paths = entriesOf(staged).flatMap((entry) => /^160000 \w+ 0\t(.+)/s.exec(entry)?.[1] ?? []);
    if (paths.length === 0) return;
    await run(git, scratch, ['update-index', ...flags, '-z', '--stdin'], { input: terminatedBy('\0', paths) });
  }
}

/** A tree's gitlinks (submodules and other inner repositories), each with the names in its folder. */
export async function linksIn(git: Git, checkout: Checkout, tree: string) {
  const entries = entriesOf(await run(git, checkout, ['ls-tree', '-r', '-d', '-z', tree]));
  return Promise.all(
    entries
      .filter((entry) => entry.startsWith('160000'))
      .map(async (entry) => {
        const path = entry.slice(entry.indexOf('\t') + 1);
        return { entry, path, contents: await readdir(join(checkout.root, path)).catch(() => undefined) };
      }),
  );
}

/** To git a link is a file, and what lies behind one is not there. */
async function isFile(path: string): Promise<boolean> {
  const stats = await lstat(path).catch(() => undefined);
  if (!stats?.isFile() && !stats?.isSymbolicLink()) return false;
  return (await realpath(dirname(path))) === dirname(path);
}

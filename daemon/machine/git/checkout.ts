// Where a checkout is, and its HEAD and index.
import { cp, realpath } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { AgentdError, errnoOf, messageOf } from '../../../shared/domain/errors.ts';
import type { Checkout } from '../../../shared/domain/workspace.ts';
import { foldersFromRepositoryRoot } from '../../../shared/node/paths.ts';
import { smallFile } from '../../config/git-files.ts';
import { freshIndexOf } from './fresh-index.ts';
import { entriesOf, type Git, type Location, run, terminatedBy } from './run.ts';

const HEAD_COMMIT = ['--quiet', '--verify', 'HEAD^{commit}'];

export const findCheckout = async (git: Git, folder: string): Promise<Checkout> => (await locate(git, folder)).checkout;

/** With the commit that it is on. */
export async function findCheckoutAndHead(git: Git, folder: string): Promise<[Checkout, string]> {
  const { checkout, rest } = await locate(git, folder, HEAD_COMMIT);
  return [checkout, rest || refuseUnborn(checkout)];
}

async function locate(git: Git, folder: string, more: string[] = []): Promise<{ checkout: Checkout; rest: string }> {
  const asked = ['rev-parse', '--path-format=absolute', '--show-toplevel', '--git-dir', '--git-common-dir'];
  const found = await run(git, folder, [...asked, ...more], { alsoFine: 1 }).catch((error: unknown) => {
    if (!messageOf(error).includes('not a git repository')) throw error;
    throw new AgentdError(
      'usage',
      `A worktree needs a git repository, and ${folder} is not in one. Run \`git init\` and commit, or work without a worktree and on this machine.`,
    );
  });
  const [root = '', gitDir = '', commonDir = '', rest = ''] = found.split('\n');
  // A command may have planted a `core.worktree` or a `commondir`, to have agentd read and write elsewhere.
  const isInPlace = root === foldersFromRepositoryRoot(await realpath(folder))?.[0];
  if (isInPlace && [gitDir, dirname(dirname(gitDir))].includes(commonDir))
    return { checkout: { root, gitDir, commonDir }, rest };
  throw new AgentdError(
    'refused',
    `The repository of ${folder} leads elsewhere, so agentd will not work in it. Check core.worktree and commondir in ${gitDir}.`,
  );
}

export async function headOf(git: Git, checkout: Checkout): Promise<string> {
  return (await run(git, checkout, ['rev-parse', ...HEAD_COMMIT], { alsoFine: 1 })) || refuseUnborn(checkout);
}

function refuseUnborn(checkout: Checkout): never {
  throw new AgentdError(
    'usage',
    `A worktree starts from a commit, and ${checkout.root} has none yet. Commit something, or work without a worktree and on this machine.`,
  );
}

/** Works after the commit itself has gone. Empty on a branch that has none yet. */
export async function readHead(git: Git, checkout: Checkout): Promise<string> {
  // On no branch, as most worktrees are, the file itself has the answer.
  const [, id] = /^([0-9a-f]{40}|[0-9a-f]{64})\n$/.exec(smallFile(join(checkout.gitDir, 'HEAD')) ?? '') ?? [];
  return id ?? run(git, checkout, ['rev-parse', '--quiet', '--verify', 'HEAD'], { alsoFine: 1 });
}

export async function copyIndex({ gitDir }: Checkout, to: string): Promise<void> {
  // Git compares the index's own time with its entries' times, to know which it cannot trust. It would write through a link.
  await cp(join(gitDir, 'index'), to, { preserveTimestamps: true, dereference: true }).catch((error: unknown) => {
    if (errnoOf(error) !== 'ENOENT') throw error;
  });
}

/** What is left out of a sparse checkout, or marked skip-worktree, stays so. */
export async function resetIndex(git: Git, at: Location, head: string): Promise<void> {
  await run(git, at, ['read-tree', '--reset', head], { withoutFilters: true });
}

/** Spares the next `git status` from reading every file. */
export async function refreshIndex(git: Git, checkout: Checkout): Promise<void> {
  const args = ['update-index', '-q', '--ignore-submodules', '--refresh'];
  await run(git, checkout, args, { alsoFine: 1, withoutFilters: true });
}

/** The paths that are left out of a sparse checkout, or marked skip-worktree, as byte strings. */
export async function skippedIn(git: Git, checkout: Checkout): Promise<string[]> {
  const entries = entriesOf(await run(git, checkout, ['ls-files', '-z', '-t'], { encoding: 'latin1' }));
  return entries.filter((entry) => entry.startsWith('S ')).map((entry) => entry.slice(2));
}

/** The same paths as `skippedIn` gives. It stops at one that the index lacks. */
export async function markSkipped(git: Git, checkout: Checkout, paths: string[]): Promise<void> {
  if (paths.length === 0) return;
  const input = Buffer.from(terminatedBy('\0', paths), 'latin1');
  await run(git, checkout, ['update-index', '--skip-worktree', '-z', '--stdin'], {
    input,
    alsoFine: 128,
    withoutFilters: true,
  });
}

export interface Staged {
  path: string;
  isNew: boolean;
  isSubmodule: boolean;
  isExecutable: boolean;
}

/** Where the index differs from a commit, with paths as byte strings. Nothing, once that commit has gone. */
export async function stagedSince(git: Git, checkout: Checkout, commit: string): Promise<Staged[]> {
  if (freshIndexOf(checkout)?.head === commit) return [];
  const args = ['diff-index', '--cached', '--raw', '-z', '--no-renames', '--ignore-submodules=none', commit, '--'];
  const listing = await run(git, checkout, args, { encoding: 'latin1', alsoFine: 128, withoutFilters: true });
  return [...listing.matchAll(/:(\d+) (\d+) [^\0]+\0([^\0]+)\0/g)].map(([, before, after, path = '']) => ({
    path,
    isNew: before === '000000',
    isSubmodule: [before, after].includes('160000'),
    isExecutable: after === '100755',
  }));
}

/** The mode and the id of each file of a commit, by its path as a byte string. Empty once that commit has gone. */
export async function filesOfCommit(git: Git, checkout: Checkout, commit: string): Promise<Map<string, string>> {
  const listing = await run(git, checkout, ['ls-tree', '-r', '-z', commit], { encoding: 'latin1', alsoFine: 128 });
  const rows = listing.matchAll(/(\d+) \w+ (\w+)\t([^\0]+)\0/g);
  return new Map([...rows].map(([, mode, id, path = '']) => [path, `${mode} ${id}`]));
}

// Finds what package managers have installed in a checkout.
import { lstatSync } from 'node:fs';
import { join, posix, relative } from 'node:path';
import type { Checkout } from '../../../shared/domain/workspace.ts';
import { foldersAbove } from '../checkpoints/edits.ts';
import { entriesOf, type Git, run } from '../git/run.ts';
import { planOf } from '../dependency-plan.ts';

/** The file that marks a Python virtual environment, whatever its folder is called. */
const VENV_MARK = 'pyvenv.cfg';
/** These count only where git ignores them. */
const INSTALLED =
  /(?:^|\/)(?:(?:node_modules|bower_components|vendor|vendor\/bundle|\.yarn|\.yarn\/(?:cache|unplugged)|[^/]+\.egg-info)\/|\.pnp\.(?:c?js|loader\.mjs|data\.json)|\.yarn\/install-state\.gz)$/;

/** Paths below its root, as text. Git tracks nothing in them, and none is a link. */
export async function findDependencies(git: Git, checkout: Checkout, submodules: Checkout[]): Promise<string[]> {
  const found = new Set([...planOf(checkout.root).paths, ...(await installedIn(git, checkout))]);
  for (const submodule of submodules) {
    // One that git cannot read is given to no worktree.
    const paths = await installedIn(git, submodule).catch(() => git.signal?.throwIfAborted());
    for (const path of paths ?? []) found.add(relative(checkout.root, join(submodule.root, path)));
  }
  return [...found].filter((path) => !path.includes('\n') && !foldersAbove(path).some((each) => found.has(each)));
}

async function installedIn(git: Git, checkout: Checkout): Promise<string[]> {
  const { root, lender } = checkout;
  // What an agent has made, and git does not ignore, is its work. It may be a test's fixture.
  const unignored = lender ? [] : ['--exclude=node_modules/', `--exclude=${VENV_MARK}`];
  const args = ['ls-files', '-z', '--others', '--ignored', '--directory', '--exclude-standard', ...unignored];
  const found: string[] = [];
  for (const entry of entriesOf(await run(git, checkout, args))) {
    const path = entry.replace(/\/$/, '');
    if (INSTALLED.test(entry) || (path !== entry && isVenv(join(root, path)))) found.push(path);
    else if (path.endsWith(`/${VENV_MARK}`) && (await isUntrackedVenv(git, checkout, posix.dirname(path))))
      found.push(posix.dirname(path));
  }
  return found;
}

function isVenv(folder: string): boolean {
  try {
    return lstatSync(join(folder, VENV_MARK)).isFile() && lstatSync(join(folder, 'bin')).isDirectory();
  } catch {
    return false;
  }
}

const isUntrackedVenv = async (git: Git, checkout: Checkout, folder: string): Promise<boolean> =>
  isVenv(join(checkout.root, folder)) && !(await run(git, checkout, ['ls-files', '--', `:(literal)${folder}`]));

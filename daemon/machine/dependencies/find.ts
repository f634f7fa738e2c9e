// Finds what package managers have installed in a checkout. Paths are below its root, as text, and none is a link.
import { join, posix, relative } from 'node:path';
import type { Checkout } from '../../../shared/domain/workspace.ts';
import { look } from '../../config/git-files.ts';
import { namesIn } from '../checkpoints/disk.ts';
import { foldersAbove, toBytes, toText } from '../checkpoints/edits.ts';
import type { Perform } from '../checkpoints/operations.ts';
import { planOf } from '../dependency-plan.ts';
import type { Staged } from '../git/checkout.ts';
import { entriesOf, type Git, run } from '../git/run.ts';

/** The file that marks a Python virtual environment, whatever its folder is called. */
const VENV_MARK = 'pyvenv.cfg';
/** What the tools that make one, and the packages that are installed there, usually put in it. */
const VENV_PARTS = /^(?:bin|lib|lib64|include|share|etc|man|pyvenv\.cfg|\.gitignore|\.lock|CACHEDIR\.TAG)$/;
/** The files that npm, pnpm and Yarn leave in `node_modules`. */
const NODE_MARKS = ['.package-lock.json', '.modules.yaml', '.yarn-integrity', '.yarn-state.yml'];
const MARKS = [VENV_MARK, ...NODE_MARKS];
/** These count where git ignores them. */
const INSTALLED =
  /(?:^|\/)(?:(?:node_modules|bower_components|vendor|vendor\/bundle|\.yarn|\.yarn\/(?:cache|unplugged)|[^/]+\.egg-info)\/|\.pnp\.(?:c?js|loader\.mjs|data\.json)|\.yarn\/install-state\.gz)$/;

/** What a worktree that is made from it gets a copy of. */
export async function findDependencies(git: Git, checkout: Checkout, submodules: Checkout[]): Promise<string[]> {
  const inOne = async (one: Checkout) => {
    // In a worktree, an unignored `node_modules` with no mark is the agent's work. It may be a test's fixture.
    const ignored = await listIgnored(git, one, one.lender ? [] : ['node_modules/']);
    const named = ignored.filter((entry) => INSTALLED.test(entry)).map(withoutSlash);
    const paths = [...named, ...(await markedAmong(git, one, ignored))];
    return paths.map((path) => relative(checkout.root, join(one.root, path)));
  };
  const found = [...planOf(checkout.root).paths, ...(await inOne(checkout))];
  // One that git cannot read is given to no worktree.
  for (const submodule of submodules)
    found.push(...((await inOne(submodule).catch(() => git.signal?.throwIfAborted())) ?? []));
  return outermost(found);
}

/**
 * What is never the work of a worktree's agent: the copies, and what it has had a package manager install. `checkpoint` is the
 * tree of one that has just been taken there.
 */
export async function findInstalls(
  perform: Perform,
  git: Git,
  worktree: Checkout,
  checkpoint: string,
): Promise<string[]> {
  const ignored = (await perform('mayHold', checkpoint, MARKS)) ? await listIgnored(git, worktree) : [];
  return outermost([...planOf(worktree.root).paths, ...(await markedAmong(git, worktree, ignored))]);
}

/** Those of a worktree's copies in which its agent has added a file to git. */
export function addedToGit(root: string, staged: Staged[]): string[] {
  const { paths } = planOf(root);
  const added = staged.filter(({ isNew }) => isNew);
  return paths.filter((folder) => added.some(({ path }) => `${toText(path)}/`.startsWith(`${folder}/`)));
}

/** With the marks, and what matches `also`. A folder ends with a slash, and git tracks nothing in it. */
async function listIgnored(git: Git, checkout: Checkout, also: string[] = []): Promise<string[]> {
  const patterns = [...MARKS, ...also].map((pattern) => `--exclude=${pattern}`);
  const args = ['ls-files', '-z', '--others', '--ignored', '--directory', '--exclude-standard', ...patterns];
  return entriesOf(await run(git, checkout, args));
}

async function markedAmong(git: Git, checkout: Checkout, ignored: string[]): Promise<string[]> {
  const folders = ignored.filter((entry) => entry.endsWith('/')).map(withoutSlash);
  const marked = folders.filter((folder) => isMarked(checkout.root, folder));
  const marks = ignored.filter((entry) => MARKS.includes(posix.basename(entry)));
  for (const folder of outermost(marks.map((mark) => posix.dirname(mark))).filter((each) =>
    isMarked(checkout.root, each),
  )) {
    const tracked = await run(git, checkout, ['ls-files', '--', folder]);
    if (!tracked) marked.push(folder);
  }
  return checkout.lender ? marked.flatMap((folder) => withoutOwnFiles(checkout.root, folder)) : marked;
}

/** After `python -m venv .`, an agent's code lies beside the parts of the environment. */
function withoutOwnFiles(root: string, folder: string): string[] {
  const names = posix.basename(folder) === 'node_modules' ? [] : (namesIn(toBytes(join(root, folder))) ?? []);
  const parts = names.filter((name) => VENV_PARTS.test(name));
  return parts.length === names.length ? [folder] : parts.map((name) => `${folder}/${name}`);
}

function isMarked(root: string, folder: string): boolean {
  const inside = (name: string) => look(join(root, folder, name));
  if (posix.basename(folder) === 'node_modules') return NODE_MARKS.some(inside);
  return Boolean(inside(VENV_MARK)?.isFile() && inside('bin')?.isDirectory());
}

const withoutSlash = (entry: string): string => entry.replace(/\/$/, '');

function outermost(paths: string[]): string[] {
  const all = new Set(paths.filter((path) => path !== '.' && !path.includes('\n')));
  return [...all].filter((path) => !foldersAbove(path).some((folder) => all.has(folder)));
}

// A worktree's own git folder. It has its own refs, index and objects, and only reads those of the user's, its lender.
import { appendFile, copyFile, mkdir, readdir, symlink, writeFile } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { errnoOf } from '../../../shared/domain/errors.ts';
import type { Checkout } from '../../../shared/domain/workspace.ts';
import { privateFolderOf } from '../../../shared/node/home.ts';
import { look, quote } from '../../config/git-files.ts';
import { type Git, run } from './run.ts';
import { sharedRefsOf } from './shared-refs.ts';

const SETTING = /([^\0]+)\0([^\0]+)\0([^\0\n]+)(?:\n([^\0]*))?\0/g;
const NOT_COPIED = /^(?:core\.(?:worktree|bare|repositoryformatversion)$|(?:extensions|include|includeif)\.)/;

export type PrivateCheckout = Required<Checkout>;

export function privateCheckout(from: Checkout, root: string): PrivateCheckout {
  const gitDir = privateFolderOf(root);
  return { root, gitDir, commonDir: gitDir, lender: from.lender ?? from.commonDir };
}

/** The user's repository, as seen from a worktree's folder. */
export const lenderOf = ({ root, commonDir, lender = commonDir }: Checkout): Checkout => ({
  root,
  gitDir: lender,
  commonDir: lender,
});

/** Tells a private folder which of the user's files to include. */
export const listSettings = (git: Git, from: Checkout): Promise<string> =>
  run(git, from, ['config', '--list', '-z', '--show-scope', '--show-origin']);

/** It starts at `head`, on no branch, with no index, and with the branches and tags that the user has now. */
export async function createPrivateFolder(
  git: Git,
  from: Checkout,
  made: PrivateCheckout,
  head: string,
  settings?: string,
) {
  const { root, gitDir, lender } = made;
  const at = (name: string) => join(gitDir, name);
  await mkdir(gitDir, { recursive: true });
  await Promise.all(
    [root, ...['objects/info', 'refs', 'info'].map(at)].map((path) => mkdir(path, { recursive: true })),
  );
  const copy = (folder: string, name: string) =>
    copyFile(join(folder, name), at(name)).catch((error: unknown) => {
      if (errnoOf(error) !== 'ENOENT') throw error;
    });
  await allEnded([
    configOf(git, from, made, head, settings).then((config) => writeFile(at('config'), config)),
    sharedRefsOf(git, lenderOf(from)).then((refs) => writeFile(at('packed-refs'), refs)),
    writeFile(at('HEAD'), `${head}\n`),
    writeFile(at('objects/info/alternates'), `${join(lender, 'objects')}\n`),
    ...['shallow', 'info/exclude', 'info/attributes'].map((name) => copy(lender, name)),
    copy(from.gitDir, 'info/sparse-checkout'),
    lendKeys(from.lender ?? from.gitDir, gitDir),
  ]);
}

/** git-crypt looks for its keys in the git folder. A link opens nothing that could not be read in the user's. */
async function lendKeys(from: string, to: string): Promise<void> {
  const keys = 'git-crypt/keys';
  for (const name of await readdir(join(from, keys)).catch(() => [])) {
    await mkdir(join(to, keys), { recursive: true });
    await symlink(join(from, keys, name), join(to, keys, name));
  }
}

/** `Promise.all`, but none is still writing when a caller clears up after a failure. */
export async function allEnded(steps: Promise<unknown>[]): Promise<void> {
  await Promise.allSettled(steps);
  await Promise.all(steps);
}

export const pointAtPrivateFolder = ({ root, gitDir }: PrivateCheckout): Promise<void> =>
  writeFile(join(root, '.git'), `gitdir: ${gitDir}\n`, { flag: 'wx' });

/**
 * Includes the user's files. Among them are those that depend on where the repository is, as an identity often does.
 * A submodule's own settings are copied instead, without `core.worktree`. If `git submodule update` finds that, it
 * writes the file, which the sandbox forbids.
 */
async function configOf(
  git: Git,
  from: Checkout,
  { root, gitDir, lender }: PrivateCheckout,
  head: string,
  settings?: string,
): Promise<string> {
  const isSubmodule = gitDir !== privateFolderOf(root);
  const listing = settings ?? (await listSettings(git, isSubmodule ? lenderOf(from) : from));
  const included = new Set<string>();
  const copied: string[] = [];
  let hasHooksPath = false;
  let last = { file: '', key: '' };
  for (const [, scope = '', origin = '', key = '', value = 'true'] of listing.matchAll(SETTING)) {
    const file = resolve(from.root, origin.replace(/^file:/, ''));
    if (scope === 'command' || (from.lender && file === join(from.gitDir, 'config'))) continue;
    const isLocal = ['local', 'worktree'].includes(scope);
    if (isLocal && isSubmodule) copied.push(NOT_COPIED.test(key) ? '' : settingOf(key, value));
    else if (isLocal || (file !== last.file && last.key.startsWith('includeif.'))) included.add(file);
    hasHooksPath ||= key === 'core.hookspath';
    last = { file, key };
  }
  const lines = [
    ...[...included].map((file) => `[include]\n\tpath = ${quote(file)}`),
    ...copied.filter(Boolean),
    '[core]\n\trepositoryformatversion = 1\n\tbare = false',
    ...(isSubmodule ? [] : [`\tworktree = ../${basename(root)}`]),
    ...(hasHooksPath ? [] : [`\thooksPath = ${quote(join(lender, 'hooks'))}`]),
    `[extensions]\n\tobjectformat = ${head.length === 40 ? 'sha1' : 'sha256'}`,
    `[agentd]\n\tlender = ${quote(lender)}\n`,
  ];
  return lines.join('\n');
}

function settingOf(key: string, value: string): string {
  const [section, ...names] = key.split('.');
  const name = names.pop();
  return `[${section}${names.length > 0 ? ` ${quote(names.join('.'))}` : ''}]\n\t${name} = ${quote(value)}`;
}

/** Has the sandbox show one more of the user's git folders. */
export const addLender = ({ gitDir }: Checkout, lender: string): Promise<void> =>
  appendFile(join(gitDir, 'config'), `[agentd]\n\tlender = ${quote(lender)}\n`);

/** Whether the agent has made a branch or a stash, which may hold work that its files do not. */
export async function hasOwnRefs({ gitDir, lender }: Checkout): Promise<boolean> {
  if (!lender) return false;
  const branches = await readdir(join(gitDir, 'refs/heads')).catch(() => []);
  // `git gc` moves refs into packed-refs, and leaves their logs.
  return (
    branches.length > 0 || ['refs/stash', 'logs/refs/stash', 'logs/refs/heads'].some((name) => look(join(gitDir, name)))
  );
}

/** Its branches, and its stash, if they have commits that neither `head` nor the user's repository has. */
export async function strandedRefs(git: Git, checkout: Checkout, head: string): Promise<string[]> {
  if (!(await hasOwnRefs(checkout))) return [];
  const ask = async (args: string[]) => (await run(git, checkout, args)).split('\n').filter(Boolean);
  const listed = await ask(['for-each-ref', '--format=%(objectname) %(refname)', 'refs/heads', 'refs/stash']);
  const hasStash = listed.some((row) => row.endsWith(' refs/stash'));
  const stashes = hasStash ? await ask(['rev-list', '--walk-reflogs', 'refs/stash', '--']) : [];
  const tips = [...listed, ...stashes.map((id) => `${id} refs/stash`)].map((row) => row.split(' '));
  const input = tips.map(([id]) => `${id}\n`).join('');
  const known = await run(git, lenderOf(checkout), ['cat-file', '--batch-check'], { input });
  const stranded = new Set<string>();
  for (const [id = '', ref = ''] of tips.filter(([id]) => known.includes(`${id} missing`)))
    if (!head || (await ask(['rev-list', '--max-count=1', id, `^${head}`, '--'])).length > 0) stranded.add(ref);
  return [...stranded];
}

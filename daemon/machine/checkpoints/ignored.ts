import { posix } from 'node:path';
import { findCheckout } from '../git/checkout.ts';
import { entriesOf, type Git, run } from '../git/run.ts';
import { foldersAbove, gitFolderOf, toText } from './edits.ts';
import { DEPENDENCY_FOLDERS } from './limits.ts';

/** A pipe in the place of an ignore file would hold git up for ever. */
const ANSWER_WITHIN_MS = 30_000;

/** Tells whether git ignores a path of a repository, and tracks nothing below it. Each repository is asked once. */
export function ignoreCheck(git: Git): (repository: string, path: string) => Promise<boolean> {
  const answers = new Map<string, Promise<Set<string> | null>>();
  return async (repository, path) => {
    if (gitFolderOf(path)) return true;
    if (!answers.has(repository)) answers.set(repository, listIgnored(git, toText(repository)));
    const ignored = await answers.get(repository);
    const isListed = (each: string) => ignored?.has(each) ?? DEPENDENCY_FOLDERS.includes(posix.basename(each));
    return [path, ...foldersAbove(path)].some(isListed);
  };
}

/** Null where there is no repository that git can read. */
async function listIgnored(base: Git, root: string): Promise<Set<string> | null> {
  const git = { ...base, signal: AbortSignal.timeout(ANSWER_WITHIN_MS) };
  const excluded = DEPENDENCY_FOLDERS.map((name) => `--exclude=${name}/`);
  const args = ['ls-files', '-z', '--others', '--ignored', '--directory', '--exclude-standard', ...excluded];
  try {
    const checkout = await findCheckout(git, root);
    if (checkout.root !== root) return null;
    const listed = entriesOf(await run(git, checkout, args, { encoding: 'latin1' }));
    return new Set(listed.map((path) => path.replace(/\/$/, '')));
  } catch {
    return null;
  }
}

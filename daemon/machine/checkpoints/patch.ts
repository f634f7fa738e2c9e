import type { ChangedFile } from '../../../shared/domain/changes.ts';
import { type Git, run } from '../git/run.ts';
import { type Edit, type Entry, fileEdits, hasContent } from './edits.ts';
import type { Store } from './store.ts';

/** Writes a patch that `git apply` takes, with binary files, links and modes. */
export async function writePatch(store: Store, git: Git, edits: Edit[], file: string): Promise<void> {
  const treeOf = (side: 'before' | 'after') =>
    store.perform(
      'putGitTree',
      fileEdits(edits).flatMap(({ path, [side]: entry }): [string, Entry][] =>
        hasContent(entry) ? [[path, entry]] : [],
      ),
    );
  const trees = await Promise.all([treeOf('before'), treeOf('after')]);
  await run(git, store.asCheckout(), [
    'diff-tree',
    '--patch',
    '--binary',
    '--find-renames',
    `--output=${file}`,
    ...trees,
  ]);
}

/** A renamed file is there under its new name. */
export async function countLines(git: Git, patch: string): Promise<ChangedFile[]> {
  // Inside a repository, git would pass over the paths outside the folder that it runs in.
  const counts = await run(git, '/', ['apply', '--numstat', '-z', patch]).catch(() => '');
  const lines = (count = '-') => (count === '-' ? null : Number(count));
  return [...counts.matchAll(/(\S+)\t(\S+)\t([^\0]+)\0/g)].map(([, added, removed, path = '']) => ({
    path,
    added: lines(added),
    removed: lines(removed),
  }));
}

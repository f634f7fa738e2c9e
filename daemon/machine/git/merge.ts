// Three-way merges into a checkout's files. The result is computed as a git tree before any file is touched.
import { lstat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import type { Checkout } from '../../../shared/domain/workspace.ts';
import { type Change, changedPaths } from './diff.ts';
import { entriesOf, type Git, run } from './run.ts';
import { withScratchIndex, writeTree } from './snapshot.ts';

export interface Merge {
  isApplied: boolean;
  files: string[];
  /** For each change, its files that conflict with the checkout or with an earlier change. */
  conflicts: string[][];
}

/** Applies all the changes or, if any conflicts and `markers` is not set, none. `paths` are those that they touch. */
export function merge(git: Git, into: Checkout, changes: Change[], paths: string[], markers: boolean): Promise<Merge> {
  return withScratchIndex(into, async (scratch) => {
    // Git would overwrite an ignored file that is in the way.
    const before = await writeTree(git, scratch, { also: paths.flatMap(withFolders) });
    const conflicts: string[][] = [];
    let after = before;
    for (const change of changes) {
      const { tree, files } = await mergeTrees(git, into, after, change);
      conflicts.push(files);
      if (markers || files.length === 0) after = tree;
    }
    if (!markers && conflicts.flat().length > 0) return { isApplied: false, files: [], conflicts };

    await checkReplacesNoFolder(git, scratch, await changedPaths(git, into, before, after, 'A'));
    const files = await changedPaths(git, into, before, after);
    git.signal?.throwIfAborted();
    // This has its own mark and no signal, since stopping it with its agent would leave half a merge.
    const unstoppable = { env: git.env, mark: { ...git.mark, value: 'merge' } };
    await run(unstoppable, scratch, ['read-tree', '-m', '-u', '--no-sparse-checkout', before, after]);
    return { isApplied: true, files, conflicts };
  });
}

const withFolders = (path: string): string[] => (path === '.' ? [] : [path, ...withFolders(dirname(path))]);

async function mergeTrees(git: Git, at: Checkout, ours: string, { base, tree }: Change) {
  if (ours === base) return { tree, files: [] };
  // merge-tree takes commits, and finds the base from their parents.
  const commit = (...args: string[]) => run(git, at, ['commit-tree', '--no-gpg-sign', '-m', 'agentd merge', ...args]);
  const parent = await commit(base);
  const sides = await Promise.all([commit('-p', parent, ours), commit('-p', parent, tree)]);
  const args = ['merge-tree', '--write-tree', '--name-only', '--no-messages', '-z', ...sides];
  const output = await run(git, at, args, { alsoFine: 1 }).catch((error: unknown) => {
    if (!messageOf(error).includes('usage: git merge-tree')) throw error;
    throw new AgentdError('unavailable', 'Merging into a checkout that has changed needs git 2.38. Upgrade git.');
  });
  const [merged = '', ...files] = entriesOf(output);
  // Where a file meets a folder, git names it after its commit.
  return { tree: merged, files: [...new Set(files.map((file) => file.replace(/~[0-9a-f]{40,}$/, '')))] };
}

/** Git would delete a folder of ignored files to make room for a new file. */
async function checkReplacesNoFolder(git: Git, scratch: Checkout, added: string[]): Promise<void> {
  for (const path of added) {
    if (!(await lstat(join(scratch.root, path)).catch(() => undefined))?.isDirectory()) continue;
    if (!(await run(git, scratch, ['ls-files', '--others', '--directory', '--no-empty-directory', '--', path])))
      continue;
    throw new AgentdError(
      'conflict',
      `The merge would put a file in place of the folder ${path}, which holds ignored files, so nothing was merged. Move the folder away.`,
    );
  }
}

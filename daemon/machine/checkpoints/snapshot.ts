// The part of a checkpoint that git would see, which is what a worktree starts with and what a merge brings back.
import { posix } from 'node:path';
import { look, namesIn } from './disk.ts';
import { type Entry, foldersAbove, gitFolderOf, hasContent, isFolder, toText } from './edits.ts';
import type { Objects } from './objects.ts';
import { compareTrees, putPaths } from './trees.ts';

export interface Snapshot {
  tree: string;
  /** Submodules and other inner repositories that have files. As text. `tree` has none of their own files. */
  inner: string[];
  /** The checkpoint's other files: those that git ignores. */
  ignored: [path: string, id: string][];
}

/** It has the `listed` paths, and those of the tree `since` that are still there. */
export async function takeSnapshot(
  objects: Objects,
  root: string,
  checkpoint: string,
  listed: string[],
  since: string | null,
): Promise<Snapshot> {
  const entriesOf = (tree: string | null) =>
    new Map(compareTrees(objects, null, tree).map(({ path, after }) => [path, after]));
  const [all, earlier] = [entriesOf(checkpoint), entriesOf(since)];
  const wanted = [...new Set([...listed.flatMap((path) => [path, ...foldersAbove(path)]), ...earlier.keys()])];
  const beyondLimits = wanted.filter((path) => (all.get(path)?.kind ?? 'omitted') === 'omitted');
  const found = await look(objects, root, beyondLimits);
  // What cannot be read has not changed, for all that can be told.
  for (const [place, path] of beyondLimits.entries())
    all.set(path, (found[place]?.kind === 'omitted' ? earlier.get(path) : found[place]) ?? null);

  const chosen = new Map<string, Entry>();
  for (const path of wanted.sort()) {
    const [entry, folder] = [all.get(path), posix.dirname(path)];
    if (entry && !gitFolderOf(path) && (folder === '.' || isFolder(chosen.get(folder)))) chosen.set(path, entry);
  }
  const parents = new Set([...chosen.keys()].map((path) => posix.dirname(path)));
  const isUnseen = (path: string) => !parents.has(path) && namesIn(`${root}/${path}`)?.length;
  // Git goes on listing the files of a tracked folder in which a repository has been made.
  const repositories = [...all.keys()].filter((path) => gitFolderOf(path) === path).map((path) => posix.dirname(path));
  const inner = new Set([
    ...listed.filter((path) => isFolder(chosen.get(path)) && isUnseen(path)),
    ...repositories.filter((path) => chosen.has(path)),
  ]);
  const isInner = (path: string) => gitFolderOf(path) || foldersAbove(path).some((folder) => inner.has(folder));
  const ignored = [...all].flatMap(([path, entry]): Snapshot['ignored'] =>
    hasContent(entry) && entry.kind === 'file' && !chosen.has(path) && !isInner(path) ? [[path, entry.id]] : [],
  );
  return { tree: putPaths(objects, chosen), inner: [...inner].map(toText), ignored };
}

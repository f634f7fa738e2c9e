// The part of a checkpoint that git would see, which is what a worktree starts with and what a merge brings back.
import { posix } from 'node:path';
import { look, namesIn, statOf } from './disk.ts';
import { type Entry, folderOf, foldersAbove, gitFolderOf, isFolder, native, toText } from './edits.ts';
import { DEPENDENCY_FOLDERS } from './limits.ts';
import type { Objects } from './objects.ts';
import { type Listing, openFolders } from './open-folders.ts';
import { Supplied } from './supplied.ts';
import { pathsOf, putPaths } from './trees.ts';

export interface Snapshot {
  tree: string;
  /** `tree`, with the files of the listed submodules. */
  whole: string;
  /** What it was taken from. */
  checkpoint: string;
  /** Other inner repositories that have files, unless those are as supplied. As text. `tree` has none of their own files. */
  inner: string[];
  /** The listed submodules whose files are not as supplied. As text. */
  editedSubmodules: string[];
  /** The checkpoint's other files: those that git ignores, unless they are as supplied. */
  ignored: [path: string, id: string][];
  /** What git ignores and `ignored` lacks, but for dependencies and caches. As text. */
  unsaved: string[];
  /** What git would see, and cannot be read. As text. `tree` has it as it was. */
  unreadable: string[];
  /** What a sparse checkout leaves out. `tree` has it as it was. */
  absent: string[];
}

/** It has the `listed` paths, and those of the tree `since` that are still there. */
export async function takeSnapshot(
  objects: Objects,
  root: string,
  checkpoint: string,
  listing: Listing,
  since: string | null,
): Promise<Snapshot> {
  const { skipped } = listing;
  const supplied = new Supplied(objects, root, listing);
  const open = openFolders(objects, checkpoint, since, listing, supplied);
  const all: Map<string, Entry | null> = pathsOf(objects, checkpoint, open);
  const earlier = pathsOf(objects, since, open);
  const listed = listing.listed.filter((path) => open.has(folderOf(path)));
  const settled = [...all.keys()].filter((path) => !open.has(path));
  const counted = [...settled, ...listed, ...outsideInner({ ...listing, listed }), ...earlier.keys()].filter(
    (path) => !supplied.isOuterFile(path),
  );
  const wanted = [...new Set(counted.flatMap((path) => [path, ...foldersAbove(path)]))];
  const beyondLimits = wanted.filter((path) => (all.get(path)?.kind ?? 'omitted') === 'omitted');
  const found = await look(objects, root, beyondLimits);
  const unreadable = new Set<string>();
  for (const [place, path] of beyondLimits.entries()) {
    const entry = found[place];
    if (entry?.kind === 'omitted' || (isFolder(entry) && !namesIn(`${root}/${path}`))) unreadable.add(path);
    // What cannot be read has not changed, for all that can be told.
    all.set(path, (unreadable.has(path) ? earlier.get(path) : entry) ?? null);
  }
  await supplied.lookAt(all);
  const absent = skipped.filter((path) => !all.get(path));
  for (const path of absent.filter((each) => earlier.has(each)))
    for (const each of [path, ...foldersAbove(path)]) all.set(each, all.get(each) ?? earlier.get(each) ?? null);

  const chosen = new Map<string, Entry>();
  for (const path of wanted.sort()) {
    const [entry, folder] = [all.get(path), folderOf(path)];
    if (entry && !gitFolderOf(path) && (folder === '.' || isFolder(chosen.get(folder)))) chosen.set(path, entry);
  }
  const parents = new Set([...chosen.keys()].map((path) => folderOf(path)));
  const isUnseen = (path: string) => !parents.has(path) && namesIn(`${root}/${path}`)?.length;
  // Git goes on listing the files of a tracked folder in which a repository has been made.
  const repositories = [...all.keys()].filter((path) => gitFolderOf(path) === path).map((path) => folderOf(path));
  const inner = new Set([
    ...listed.filter((path) => isFolder(chosen.get(path)) && isUnseen(path)),
    ...repositories.filter((path) => chosen.has(path)),
  ]);
  for (const path of listing.submodules) inner.delete(path);
  const isInner = (path: string) => gitFolderOf(path) || foldersAbove(path).some((folder) => inner.has(folder));
  const ignored: Snapshot['ignored'] = [];
  const unsaved: string[] = [];
  for (const [path, entry] of all) {
    if (!entry || isFolder(entry) || chosen.has(path) || isInner(path) || supplied.has(path, entry)) continue;
    // In a runner's copy, the checkpoint does not know what a submodule ignores.
    if (supplied.submoduleOf(path) && path.split('/').some((name) => DEPENDENCY_FOLDERS.includes(name))) continue;
    if (entry.kind === 'file') ignored.push([path, entry.id]);
    else if (DEPENDENCY_FOLDERS.includes(posix.basename(path))) continue;
    else if (statOf(native(`${root}/${path}`))?.isDirectory() === false) unsaved.push(path);
    else {
      // Git lists nothing in a folder that it cannot read, so that may hold anything.
      const names = namesIn(`${root}/${path}`);
      if (!names) unreadable.add(path);
      else if (names.length > 0) unsaved.push(`${path}/`);
    }
  }
  // One that has since become the repository's own must not look deleted.
  for (const [path, entry] of earlier)
    if (
      supplied.isOuterFile(path) &&
      !isFolder(entry) &&
      foldersAbove(path).every((each) => isFolder(chosen.get(each)))
    )
      chosen.set(path, entry);
  const whole = putPaths(objects, chosen);
  const outer = [...chosen].filter(([path]) => !supplied.submoduleOf(path));
  return {
    tree: outer.length < chosen.size ? putPaths(objects, new Map(outer)) : whole,
    whole,
    checkpoint,
    inner: [...inner].filter((path) => !supplied.hasFolder(path, all)).map(toText),
    editedSubmodules: supplied.editedSubmodules(chosen, all).map(toText),
    ignored,
    unsaved: unsaved.map(toText),
    unreadable: [...unreadable].filter((path) => !foldersAbove(path).some((each) => unreadable.has(each))).map(toText),
    absent,
  };
}

/** Git lists a folder only if it is another repository's. */
function outsideInner({ listed, also, submodules }: Listing): string[] {
  const closed = new Set(also.length > 0 ? listed : []);
  for (const path of submodules) closed.delete(path);
  return also.filter((path) => !foldersAbove(path).some((folder) => closed.has(folder)));
}

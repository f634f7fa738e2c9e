// Most folders go from a checkpoint into a snapshot just as they are, so a snapshot looks only into the others.
import { type Entry, folderOf, gitFolderOf, hasContent, isFolder, nameOf } from './edits.ts';
import type { Objects } from './objects.ts';
import type { Supplied } from './supplied.ts';
import { getTree, pathsOf } from './trees.ts';

/** The paths that git sees, and those among them that are marked skip-worktree. */
export interface Listing {
  listed: string[];
  skipped: string[];
  /** Paths that count although git ignores them, unless they are in an inner repository. */
  also: string[];
  /** The submodules whose files are among `listed`. */
  submodules: string[];
  /** A stored tree of what the folder was given besides its own repository's files. `tree` never has those. */
  supplied?: string;
}

const idInside = (entry: Entry | undefined): string | null => (entry?.kind === 'folder' ? entry.id : null);

/**
 * The top, and the folders at or above any path that needs a decision. Any other folder of the checkpoint is as in `since`, or
 * has only files and links that git lists or that `since` has, lacks none of those, and has no empty folder and nothing supplied.
 */
export function openFolders(
  objects: Objects,
  checkpoint: string,
  since: string | null,
  { listed, also, skipped, submodules }: Listing,
  supplied: Supplied,
): Set<string> {
  const open = new Set(['.']);
  const openAt = (path: string) => {
    for (let at = path; !open.has(at); at = folderOf(at)) open.add(at);
  };
  const seen = new Set(listed);

  function compare(now: string, old: string | null, prefix: string): void {
    if (now === old && submodules.length === 0) return;
    const [present, earlier] = [getTree(objects, now), getTree(objects, old)];
    for (const [name, entry] of present) {
      const path = prefix + name;
      const isPlain = hasContent(entry)
        ? hasContent(earlier.get(name)) || seen.has(path)
        : isFolder(entry) && getTree(objects, entry.id).size > 0;
      if (!isPlain || gitFolderOf(name) || supplied.submoduleOf(path)) openAt(path);
      if (isFolder(entry)) compare(entry.id, idInside(earlier.get(name)), `${path}/`);
    }
    for (const [name, entry] of earlier) {
      if (!present.has(name) || isFolder(present.get(name)) !== isFolder(entry)) openAt(prefix + name);
      // The checkpoint does not tell which of these are still there.
      if (present.get(name)?.kind === 'omitted')
        for (const path of pathsOf(objects, idInside(entry)).keys()) openAt(`${prefix}${name}/${path}`);
    }
  }
  compare(checkpoint, since, '');

  const ids = new Map<string, string | null>([['.', checkpoint]]);
  function entryAt(path: string): Entry | undefined {
    const folder = folderOf(path);
    if (!ids.has(folder)) ids.set(folder, idInside(entryAt(folder)));
    return getTree(objects, ids.get(folder) ?? null).get(nameOf(path));
  }
  for (const path of listed) if (!hasContent(entryAt(path))) openAt(path);
  for (const path of [...also, ...skipped, ...supplied.paths]) openAt(path);
  return open;
}

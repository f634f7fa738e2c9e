// Most folders go from a checkpoint into a snapshot just as they are, so a snapshot looks only into the others.
import { type Entry, folderOf, gitFolderOf, hasContent, isFolder } from './edits.ts';
import type { Supplied } from './supplied.ts';

type Paths = ReadonlyMap<string, Entry>;

/**
 * The top, and the folders at or above any path that needs a decision. Any other folder of `present` has only files and links
 * that git lists or that were there `earlier`, lacks none of those, and has no empty folder and nothing that was supplied.
 */
export function openFolders(present: Paths, earlier: Paths, listed: string[], others: string[], supplied: Supplied) {
  const open = new Set(['.']);
  const openAt = (path: string) => {
    for (let at = path; !open.has(at); at = folderOf(at)) open.add(at);
  };
  const seen = new Set(listed);
  const filled = new Set<string>();
  for (const path of present.keys()) filled.add(folderOf(path));
  for (const [path, entry] of present) {
    const isPlain = hasContent(entry) ? earlier.has(path) || seen.has(path) : isFolder(entry) && filled.has(path);
    if (!isPlain || gitFolderOf(path) || supplied.submoduleOf(path)) openAt(path);
  }
  for (const path of earlier.keys()) if (!present.has(path)) openAt(path);
  for (const path of listed) if (!hasContent(present.get(path))) openAt(path);
  for (const path of [...others, ...supplied.paths]) openAt(path);
  return open;
}

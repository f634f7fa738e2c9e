// What the store needs in order to send a tree to another machine's store, or to take one from there.
import { existsSync } from 'node:fs';
import { type Entry, gitFolderOf, hasContent, isFolder, toText } from './edits.ts';
import type { Objects } from './objects.ts';
import { getTree } from './trees.ts';

export const STORED_ID = /^[0-9a-f]{40}$/;

/** Another machine may have made it. With such a name, writing the entry would reach outside its folder, or into git's. */
const isSound = (name: string, entry: Entry): boolean =>
  !/^\.{0,2}$|[/\0\u0100-\uffff]/.test(name) &&
  !gitFolderOf(name) &&
  (isFolder(entry) || hasContent(entry)) &&
  STORED_ID.test(entry.id);

/** The objects of `tree` that `base` does not have at the same path. Throws unless those parts are safe to write. */
export function objectsBetween(objects: Objects, base: string | null, tree: string): string[] {
  const ids = new Set<string>();
  function visit(old: string | null, now: string): void {
    if (old === now) return;
    ids.add(now);
    const olds = getTree(objects, old);
    for (const [name, entry] of getTree(objects, now)) {
      if (!isSound(name, entry)) throw new Error(`no checkout can hold ${JSON.stringify(toText(name))}`);
      const before = olds.get(name);
      if (isFolder(entry)) visit(before?.kind === 'folder' ? before.id : null, entry.id);
      else if (before?.id !== entry.id) ids.add(entry.id);
    }
  }
  visit(base, tree);
  return [...ids];
}

/** Afterwards the store is there for git to unpack them into, even if it was empty. */
export function findMissing(objects: Objects, ids: string[]): string[] {
  if (!existsSync(objects.folder)) objects.putJson([]);
  return ids.filter((id) => !existsSync(objects.pathOf(id)));
}

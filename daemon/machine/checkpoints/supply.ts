// Stores what a worktree is given besides its own repository's files.
import { readlinkSync } from 'node:fs';
import { posix } from 'node:path';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { isInside, resolved } from '../../../shared/node/paths.ts';
import { look, statOf } from './disk.ts';
import {
  type Edit,
  type Entry,
  foldersAbove,
  gitFolderOf,
  hasContent,
  isFolder,
  isSame,
  native,
  toText,
} from './edits.ts';
import type { Objects } from './objects.ts';
import { compareTrees, pathsOf, putPaths } from './trees.ts';

/** Each worktree gets a copy. docs/reference/worktrees.md states the same. */
const MAX_INCLUDED = { files: 10_000, bytes: 1024 ** 3 };

export interface Supply {
  /** The stored tree of all that is to be written. */
  files: string;
  /** The part of it that is not the repository's own. */
  supplied: string;
  /** The included paths that cannot be read, or that lead out of the checkout. As text. */
  refused: string[];
}

/** `named` are the untracked paths that `.worktreeinclude` matches. Those that git does not ignore are in `whole` already. */
export async function supply(
  objects: Objects,
  root: string,
  { tree, whole }: { tree: string; whole: string },
  named: string[],
): Promise<Supply> {
  const [own, files] = [pathsOf(objects, tree), pathsOf(objects, whole)];
  const included = named.filter((path) => !files.has(path));
  checkLimits(root, included);
  const safe = included.filter((path) => !gitFolderOf(path) && !leadsOut(root, path));
  const wanted = [...new Set(safe.flatMap((path) => [path, ...foldersAbove(path)]))].filter((path) => !files.has(path));
  const found = await look(objects, root, wanted);
  for (const [place, path] of wanted.entries()) {
    const entry = found[place];
    if (entry && entry.kind !== 'omitted') files.set(path, entry);
  }
  const extra = [...files.keys()].filter((path) => !own.has(path));
  const needed = new Set(extra.flatMap((path) => [path, ...foldersAbove(path)]));
  return {
    files: putSound(objects, files),
    supplied: putSound(objects, new Map([...files].filter(([path]) => needed.has(path)))),
    refused: included.filter((path) => !hasContent(files.get(path))).map(toText),
  };
}

function checkLimits(root: string, paths: string[]): void {
  const sizeOf = (path: string) => statOf(native(`${root}/${path}`))?.size ?? 0;
  if (paths.length <= MAX_INCLUDED.files && paths.reduce((sum, path) => sum + sizeOf(path), 0) <= MAX_INCLUDED.bytes)
    return;
  throw new AgentdError(
    'config',
    `.worktreeinclude names more than ${MAX_INCLUDED.files} files or 1 GiB in ${toText(root)}. Narrow its patterns, and have a set-up command make the rest.`,
  );
}

/** Its copy would lead to the original's files, or to somewhere that the checkout does not cover. */
function leadsOut(root: string, path: string): boolean {
  const link = `${root}/${path}`;
  if (!statOf(native(link))?.isSymbolicLink()) return false;
  const target = readlinkSync(native(link), 'latin1');
  const leavesByName = posix.isAbsolute(target) || posix.join(posix.dirname(path), target).split('/')[0] === '..';
  return leavesByName || !isInside(toText(root), resolved(toText(link)));
}

/** The stored trees that a worktree's work is measured from. */
export interface Baseline {
  start: string;
  supplied?: string;
}

/** A snapshot's tree, and the checkpoint that it was taken from. */
export interface Moment {
  tree: string;
  checkpoint: string;
}

/** Gives the baseline in which what happened between two moments is no change. */
export function absorb(
  objects: Objects,
  { start, supplied }: Baseline,
  before: Moment,
  after: Moment,
): Required<Baseline> {
  const seen = compareTrees(objects, before.tree, after.tree);
  const own = new Set(seen.map(({ path }) => path));
  const others = compareTrees(objects, before.checkpoint, after.checkpoint).filter(
    ({ path }) => !own.has(path) && !gitFolderOf(path),
  );
  return {
    start: withEdits(objects, start, seen, after.tree),
    supplied: withEdits(objects, supplied ?? null, others, after.checkpoint),
  };
}

/** A path that already differed from `tree` holds the agent's work, and stays a change. `result` has the folders. */
function withEdits(objects: Objects, tree: string | null, edits: Edit[], result: string): string {
  const [paths, folders] = [pathsOf(objects, tree), pathsOf(objects, result)];
  for (const { path, after } of edits.filter(({ path, before }) => isSame(paths.get(path) ?? null, before))) {
    if (!after) paths.delete(path);
    else paths.set(path, after);
    for (const folder of after ? foldersAbove(path) : []) {
      const entry = paths.get(folder) ?? folders.get(folder);
      if (entry) paths.set(folder, entry);
    }
  }
  return putSound(objects, paths);
}

/** Leaves out what has no folder to be in. */
function putSound(objects: Objects, paths: Map<string, Entry>): string {
  const sound = new Map<string, Entry>();
  for (const [path, entry] of [...paths].sort(([a], [b]) => (a < b ? -1 : 1)))
    if (!path.includes('/') || isFolder(sound.get(posix.dirname(path)))) sound.set(path, entry);
  return putPaths(objects, sound);
}

// Makes paths hold what the store has. All new content is written beside its place first, and only then moved there.
import * as fs from 'node:fs';
import { posix } from 'node:path';
import { errnoOf, messageOf } from '../../../shared/domain/errors.ts';
import { pathOfOpen } from '../../../shared/tools/files/real-path.ts';
import { temporaryPrefixOf } from '../../../shared/tools/files/save.ts';
import { look, modeOf, namesIn, openExactly, statOf } from './disk.ts';
import { byPath, type Edit, type Entry, foldersAbove, hasContent, isFolder, isSame, native, toText } from './edits.ts';
import type { Objects } from './objects.ts';

const OWNER_MAY_ALL = 0o700;

type Drafted = Edit & { draft: string };

/** The paths at which there is something else than the edits start from. */
export async function findMovedOn(objects: Objects, root: string, edits: Edit[]): Promise<string[]> {
  const now = await look(objects, root, pathsOf(edits));
  return pathsOf(edits.filter(({ before }, place) => !isSame(now[place] ?? null, before)));
}

/**
 * Can be run again after a crash at any point, and with the edits reversed to take back a part. A path that someone else
 * has changed, before or meanwhile, is left alone and returned. `tag` names the drafts.
 */
export async function writeEdits(objects: Objects, root: string, all: Edit[], tag: string): Promise<string[]> {
  const stat = (path: string) => statOf(native(posix.join(root, path)));
  const inFolder = <T>(path: string, action: (entry: string | Buffer) => T) =>
    withEntry(posix.join(root, path), action);
  const drafted = withDrafts(all, tag);
  const discardDrafts = () => {
    for (const { draft } of drafted) if (stat(draft)) inFolder(draft, fs.unlinkSync);
  };

  discardDrafts();
  const seen = new Map(all.map(({ path }) => [path, stat(path)]));
  const { edits, movedOn } = await whatIsLeft(objects, root, drafted);
  /** Writing the drafts takes time, in which a person may save a file. Its new content is in no store. */
  function isAsSeen({ path, before }: Edit): boolean {
    const isAsSeen = stampOf(stat(path)) === stampOf(hasContent(before) ? seen.get(path) : undefined);
    if (!isAsSeen) movedOn.add(path);
    return isAsSeen;
  }

  try {
    for (const { path, before } of edits) if (before && isFolder(before)) open(root, path, before.mode);
    await forEach(edits, ({ path, after, draft }) => {
      const owner = seen.get(path) ?? ownerOfNew(stat(posix.dirname(draft)));
      return hasContent(after) && inFolder(draft, (entry) => fill(objects, entry, after, { owner, mustLast: true }));
    });
    await forEach(edits.toReversed(), (edit) => {
      const { path, before, after } = edit;
      if (isFolder(before) && !isFolder(after)) inFolder(path, after ? fs.rmdirSync : removeIfEmpty);
      else if (hasContent(before) && !hasContent(after) && isAsSeen(edit)) inFolder(path, fs.unlinkSync);
    });
    await forEach(edits, (edit) => {
      const { path, before, after, draft } = edit;
      if ([path, ...foldersAbove(path)].some((each) => movedOn.has(each))) return;
      if (isFolder(after) && !isFolder(before))
        inFolder(path, (entry) => makeFolder(entry, ownerOfNew(stat(posix.dirname(path)))));
      else if (hasContent(after) && isAsSeen(edit))
        inFolder(draft, (from) => inFolder(path, (to) => fs.renameSync(from, to)));
    });
  } finally {
    discardDrafts();
  }
  await forEach(edits.toReversed(), ({ path, before, after }) => {
    const folder = [after, before].find(isFolder);
    if (folder && stat(path)?.isDirectory()) setMode(root, path, folder.mode);
  });
  return [...movedOn];
}

/** In order, each with a draft in the nearest folder that is there on both sides, which is on the same file system. */
function withDrafts(edits: Edit[], tag: string): Drafted[] {
  const replaced = new Set(pathsOf(edits.filter(({ before, after }) => !isFolder(before) || !isFolder(after))));
  return edits.toSorted(byPath).map((edit, place) => {
    const folder = foldersAbove(edit.path).find((each) => !replaced.has(each));
    return { ...edit, draft: posix.join(folder ?? '', `.agentd-${tag}-${place}`) };
  });
}

/** The edits that are yet to be made, from what is there now, and the paths of those that no longer can be. */
async function whatIsLeft(objects: Objects, root: string, all: Drafted[]) {
  const paths = [...new Set(all.flatMap(({ path }) => [path, ...foldersAbove(path)]))];
  const now = new Map((await look(objects, root, paths)).map((entry, place) => [paths[place], entry]));
  const folders = new Set(['.', ...paths.filter((path) => isFolder(now.get(path)))]);
  const movedOn = new Set<string>();
  const edits: Drafted[] = [];
  for (const edit of all) {
    const found = now.get(edit.path) ?? null;
    if (isSame(found, edit.after) && !isFolder(found)) continue;
    if (isOnTheWay(found, edit) && folders.has(posix.dirname(edit.path))) {
      edits.push({ ...edit, before: found });
      if (isFolder(edit.after)) folders.add(edit.path);
    } else {
      movedOn.add(edit.path);
    }
  }
  return { edits, movedOn };
}

/** Removes the temporary files that a file tool left beside these paths when it was killed. */
export function discardTemporaries(root: string, paths: string[]): void {
  for (const path of paths) {
    const [folder, prefix] = [posix.join(root, posix.dirname(path)), temporaryPrefixOf(toText(posix.basename(path)))];
    for (const name of namesIn(folder)?.filter((each) => each.startsWith(prefix)) ?? []) {
      try {
        withEntry(posix.join(folder, name), fs.unlinkSync);
      } catch {
        // The tool's changes must be recorded all the same.
      }
    }
  }
}

const pathsOf = (edits: Edit[]): string[] => edits.map(({ path }) => path);

/** Without the ctime, which changes when another name of the same file is replaced. */
const stampOf = (stats?: fs.Stats): string =>
  stats ? `${stats.ino} ${stats.mode} ${stats.size} ${stats.mtimeMs}` : '';

/** Whether that is the start of the edit, or a state that writing it passes through. */
function isOnTheWay(found: Entry | null, { before, after }: Edit): boolean {
  if (isFolder(found)) return isFolder(before) || isFolder(after);
  return isSame(found, before) || (found === null && isFolder(before) !== isFolder(after));
}

/** `action` gets a path that a swapped folder cannot redirect. */
function withEntry<T>(path: string, action: (entry: string | Buffer) => T): T {
  const folder = posix.dirname(path);
  const fd = openExactly(folder, fs.constants.O_DIRECTORY);
  try {
    return action(native(posix.join(pathOfOpen(fd, folder), posix.basename(path))));
  } finally {
    fs.closeSync(fd);
  }
}

/** Lets its owner write in a folder. Whoever does not own it may be able to all the same. */
const open = (root: string, folder: string, mode: number): void =>
  ifPermitted(() => setMode(root, folder, mode | OWNER_MAY_ALL));

function setMode(root: string, folder: string, mode: number): void {
  const fd = openExactly(posix.join(root, folder), fs.constants.O_DIRECTORY);
  try {
    if (modeOf(fs.fstatSync(fd)) !== mode) fs.fchmodSync(fd, mode);
  } finally {
    fs.closeSync(fd);
  }
}

/** What is in it is someone else's, or was never stored. */
function removeIfEmpty(folder: string | Buffer): void {
  try {
    fs.rmdirSync(folder);
  } catch (error) {
    if (errnoOf(error) !== 'ENOTEMPTY') throw error;
  }
}

/** What root makes in a person's folder is that person's. */
const ownerOfNew = (folder?: fs.Stats): fs.Stats | undefined => (process.getuid?.() === 0 ? folder : undefined);

function makeFolder(path: string | Buffer, owner?: fs.Stats): void {
  fs.mkdirSync(path, OWNER_MAY_ALL);
  give(path, owner);
}

function give(path: string | Buffer, owner?: fs.Stats): void {
  if (owner) ifPermitted(() => fs.lchownSync(path, owner.uid, owner.gid));
}

function ifPermitted(action: () => void): void {
  try {
    action();
  } catch (error) {
    // The second is for an id that a user namespace lacks.
    if (!['EPERM', 'EINVAL'].includes(errnoOf(error) ?? '')) throw error;
  }
}

/** The path is used only before anything is awaited. What `mustLast` outlasts a power cut. */
export async function fill(
  objects: Objects,
  path: string | Buffer,
  { kind, id, mode }: Entry,
  { owner, mustLast }: { owner?: fs.Stats; mustLast?: boolean } = {},
): Promise<void> {
  if (kind === 'link') {
    fs.symlinkSync(objects.get(id), path);
    return give(path, owner);
  }
  const fd = fs.openSync(path, 'wx', 0o600);
  try {
    give(path, owner);
    await objects.copyTo(id, fd);
    fs.fchmodSync(fd, mode);
    if (mustLast) fs.fsyncSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

/** A failure names the edit's path, where the system would name a descriptor or a draft. */
async function forEach(edits: Drafted[], action: (edit: Drafted) => unknown): Promise<void> {
  for (const edit of edits) {
    try {
      await action(edit);
    } catch (error) {
      throw new Error(
        `${toText(edit.path)} could not be written (${messageOf(error).replace(/, \w+(?: '.*)?$/s, '')})`,
      );
    }
  }
}

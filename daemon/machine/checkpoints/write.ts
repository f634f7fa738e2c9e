// Makes paths hold what the store has. All new content is written beside its place first, and only then moved there.
import * as fs from 'node:fs';
import { posix } from 'node:path';
import { errnoOf, messageOf } from '../../../shared/domain/errors.ts';
import { pathOfOpen } from '../../../shared/tools/files/real-path.ts';
import { look, modeOf, openExactly, statOf } from './disk.ts';
import { byPath, type Edit, type Entry, foldersAbove, hasContent, isFolder, isSame, native, toText } from './edits.ts';
import type { Objects } from './objects.ts';
import type { Node } from './scan.ts';
import { newNode } from './scan.ts';
import { getTree } from './trees.ts';

const OWNER_MAY_ALL = 0o700;

/** The paths at which there is something else than the edits start from. */
export async function findMovedOn(objects: Objects, root: string, edits: Edit[]): Promise<string[]> {
  const now = await look(objects, root, pathsOf(edits));
  return pathsOf(edits.filter(({ before }, place) => !isSame(now[place] ?? null, before)));
}

/**
 * Can be run again after a crash at any point, and with the edits reversed to take back a part. A path that holds
 * neither side has been changed by someone since: it is left alone, and returned. `tag` names the drafts.
 */
export async function writeEdits(objects: Objects, root: string, all: Edit[], tag: string): Promise<string[]> {
  const sorted = all.toSorted(byPath);
  const replaced = new Set(pathsOf(sorted.filter(({ before, after }) => !isFolder(before) || !isFolder(after))));
  // In the nearest folder that is there on both sides, which is on the same file system.
  const draftOf = (path: string, place: number) =>
    posix.join(foldersAbove(path).find((folder) => !replaced.has(folder)) ?? '', `.agentd-${tag}-${place}`);
  const inFolder = <T>(path: string, action: (entry: string | Buffer) => T) =>
    withEntry(posix.join(root, path), action);
  const discardDrafts = () => {
    for (const [place, { path, before, after }] of sorted.entries()) {
      const draft = draftOf(path, place);
      if ([before, after].some(hasContent) && statOf(native(posix.join(root, draft)))) inFolder(draft, fs.unlinkSync);
    }
  };

  discardDrafts();
  const movedOn: string[] = [];
  const todo: (Edit & { draft: string })[] = [];
  try {
    for (const [place, { path, before, after }] of sorted.entries())
      todo.push({ path, before, after, draft: draftOf(path, place) });
    const now = await look(objects, root, pathsOf(todo));
    const edits = todo.flatMap((edit, place) => {
      const found = now[place] ?? null;
      if (isSame(found, edit.after) && !isFolder(found)) return [];
      if (isOnTheWay(found, edit)) return { ...edit, before: found };
      movedOn.push(edit.path);
      return [];
    });

    for (const { path, before } of edits)
      if (before && isFolder(before)) setMode(root, path, before.mode | OWNER_MAY_ALL);
    for (const { path, after, draft } of edits) {
      if (!hasContent(after)) continue;
      const owner = statOf(native(posix.join(root, path))) ?? statOf(native(posix.join(root, posix.dirname(draft))));
      await naming(path, () => create(objects, posix.join(root, draft), after, owner));
    }
    for (const { path, before, after } of edits.toReversed()) {
      if (isFolder(before) && !isFolder(after))
        await naming(path, () => inFolder(path, after ? fs.rmdirSync : removeIfEmpty));
      else if (hasContent(before) && !hasContent(after)) await naming(path, () => inFolder(path, fs.unlinkSync));
    }
    for (const { path, before, after, draft } of edits) {
      await naming(path, () => {
        if (hasContent(after)) inFolder(draft, (from) => inFolder(path, (to) => fs.renameSync(from, to)));
        else if (isFolder(after) && !isFolder(before)) inFolder(path, (entry) => fs.mkdirSync(entry, OWNER_MAY_ALL));
      });
    }
    for (const { path, before, after } of edits.toReversed()) {
      const folder = [after, before].find(isFolder);
      if (folder && statOf(native(posix.join(root, path)))?.isDirectory()) setMode(root, path, folder.mode);
    }
    return movedOn;
  } catch (error) {
    discardDrafts();
    throw error;
  }
}

/** Fills an empty folder that nobody else uses yet, and gives its nodes, which spare its first scan from reading it. */
export async function writeTree(objects: Objects, folder: string, tree: string): Promise<Node[]> {
  const nodes: Node[] = [];
  for (const [name, entry] of getTree(objects, tree)) {
    const [path, node] = [`${folder}/${name}`, Object.assign(newNode(name), entry)];
    if (isFolder(entry)) {
      fs.mkdirSync(native(path), OWNER_MAY_ALL);
      node.children = await writeTree(objects, path, entry.id);
      fs.chmodSync(native(path), entry.mode);
    } else {
      await fill(objects, native(path), entry);
    }
    const stats = fs.lstatSync(native(path));
    const ctime = stats.ctimeMs % 1000 === 0 || modeOf(stats) !== entry.mode ? -1 : stats.ctimeMs;
    nodes.push(Object.assign(node, { ctime, mtime: stats.mtimeMs, size: stats.size, ino: stats.ino }));
  }
  return nodes;
}

const pathsOf = (edits: Edit[]): string[] => edits.map(({ path }) => path);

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

const create = (objects: Objects, path: string, entry: Entry, owner?: fs.Stats): Promise<void> =>
  withEntry(path, (draft) => fill(objects, draft, entry, owner));

/** The path is opened before anything is awaited. */
async function fill(
  objects: Objects,
  path: string | Buffer,
  { kind, id, mode }: Entry,
  owner?: fs.Stats,
): Promise<void> {
  if (kind === 'link') return fs.symlinkSync(objects.get(id), path);
  const fd = fs.openSync(path, 'wx', 0o600);
  try {
    await objects.copyTo(id, fd);
    if (owner && process.getuid?.() === 0) fs.fchownSync(fd, owner.uid, owner.gid);
    fs.fchmodSync(fd, mode);
  } finally {
    fs.closeSync(fd);
  }
}

/** A system error would name a descriptor or a draft. */
async function naming(path: string, action: () => unknown): Promise<void> {
  try {
    await action();
  } catch (error) {
    throw new Error(`${toText(path)} could not be written (${messageOf(error).replace(/, \w+ '.*/s, '')})`);
  }
}

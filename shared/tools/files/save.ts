// Synchronous, so that no cancellation can come between the steps of a write and leave it half done.
import fs, { type Stats } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { stampOf } from '../../node/file-version.ts';
import { sha256 } from '../../node/secrets.ts';
import type { Grant } from '../../protocol/link.ts';
import { type Held, holdFolder, naming, statEntry, withEntry } from './real-path.ts';
import { assertRegular, THIS_ENTRY } from './regular-file.ts';

interface Save {
  /** From `realPathOf`. */
  path: string;
  /** Undefined removes the file. */
  bytes: Buffer | undefined;
  /** For a moved file: the owner and mode of the original. */
  statsToCopy?: Stats;
}

/** What a save has to clean up: its temporary files, the folders that it holds, and its new folders if it fails. */
interface Created {
  temporaries: string[];
  held: Held[];
  folders: string[];
}

/** By this, what a killed save has left beside a file can be told from the temporary files of other saves. */
export const temporaryPrefixOf = (name: string): string => `.agentd-${sha256(name).slice(0, 8)}-`;

/** Saves all the files or none, and only if each still has its stamp in `checked`. Only an append bypasses this. */
export function saveFiles(saves: Save[], checked: Grant['checked']): void {
  const created: Created = { temporaries: [], held: [], folders: [] };
  const undos: (() => void)[] = [];
  let isSaved = false;
  try {
    const staged = saves.map((save) => naming(save.path, () => stage(save, saves.length > 1, created)));
    for (const { path, target } of staged) assertUnchanged(path, target, checked);
    for (const { path, target, next, previous } of staged) {
      naming(path, () => putInPlace(next, target));
      undos.push(() => putInPlace(previous, target));
    }
    isSaved = true;
  } catch (error) {
    for (const undo of undos) undo();
    throw error;
  } finally {
    for (const temporary of created.temporaries) fs.rmSync(temporary, { force: true });
    for (const folder of created.held) folder.release();
    if (!isSaved) removeEmpty(created.folders);
  }
}

const putInPlace = (temporary: string | undefined, target: string): void =>
  temporary ? fs.renameSync(temporary, target) : fs.unlinkSync(target);

/** Writes the new content and a backup to temporary files, so that the steps likely to fail come before any rename. */
function stage({ path, bytes, statsToCopy }: Save, mayBeUndone: boolean, created: Created) {
  const folder = holdFolder(dirname(path), created.folders);
  created.held.push(folder);
  const target = join(folder.path, basename(path));
  const existing = checkWritable(path, target);
  const writeTemporary = (content: Buffer, stats: Stats | undefined): string => {
    const temporary = join(
      folder.path,
      `${temporaryPrefixOf(basename(path))}${Math.random().toString(36).slice(2)}.tmp`,
    );
    const fd = fs.openSync(temporary, 'wx', stats ? 0o600 : 0o666);
    created.temporaries.push(temporary);
    try {
      fs.writeFileSync(fd, content);
      if (stats) copyOwnerAndMode(fd, stats);
      fs.fsyncSync(fd);
    } finally {
      fs.closeSync(fd);
    }
    return temporary;
  };
  const content = () => fs.readFileSync(target, { flag: THIS_ENTRY as never });
  return {
    path,
    target,
    next: bytes && writeTemporary(bytes, statsToCopy ?? existing),
    previous: existing && mayBeUndone ? writeTemporary(content(), existing) : undefined,
  };
}

/** Gives the file that is there, if any. */
function checkWritable(path: string, target: string): Stats | undefined {
  if (!fs.lstatSync(target, { throwIfNoEntry: false })) return undefined;
  const existing = statEntry(target, path);
  assertRegular(path, existing);
  // A rename would replace even a file that is marked read-only.
  fs.accessSync(target, fs.constants.W_OK);
  return existing;
}

function removeEmpty(folders: string[]): void {
  for (const folder of folders) {
    try {
      withEntry(folder, fs.rmdirSync);
    } catch {
      // It was never made, or someone else has put a file in it.
    }
  }
}

/** Agents take turns on a file, but the user's editor may write at any time. */
function assertUnchanged(path: string, target: string, checked: Grant['checked']): void {
  if (checked === undefined) return;
  const now = fs.lstatSync(target, { bigint: true, throwIfNoEntry: false });
  if ((now ? stampOf(now) : null) === checked[path]) return;
  throw new Error(`${path} was changed by someone else just now, so nothing was written. Read it again first.`);
}

function copyOwnerAndMode(fd: number, { uid, gid, mode }: Stats): void {
  try {
    fs.fchownSync(fd, uid, gid);
  } catch {
    // Only root may give a file away.
  }
  fs.fchmodSync(fd, mode & 0o7777);
}

/** In place, so that two agents appending to one file lose nothing of each other's. */
export function appendToFile(path: string, bytes: Buffer): void {
  const { O_WRONLY, O_APPEND, O_CREAT } = fs.constants;
  const open = (target: string): number => {
    checkWritable(path, target);
    return fs.openSync(target, O_WRONLY | O_APPEND | O_CREAT | THIS_ENTRY);
  };
  const fd = withEntry(path, open, []);
  let written = 0;
  try {
    while (written < bytes.length) written += fs.writeSync(fd, bytes, written);
  } catch (error) {
    if (written > 0) fs.ftruncateSync(fd, fs.fstatSync(fd).size - written);
    throw error;
  } finally {
    fs.closeSync(fd);
  }
}

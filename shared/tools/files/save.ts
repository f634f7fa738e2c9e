// Synchronous, so that no cancellation can come between the steps of a write and leave it half done.
import fs, { type Stats } from 'node:fs';
import { dirname, join } from 'node:path';
import { stampOf } from '../../node/file-version.ts';
import { followLinks } from '../../node/paths.ts';
import type { Grant } from '../../protocol/link.ts';
import { assertRegular } from './regular-file.ts';

interface Save {
  path: string;
  /** Undefined removes the file. */
  bytes: Buffer | undefined;
  /** For a moved file: the owner and mode of the original. */
  statsToCopy?: Stats;
}

/** What a save has to clean up: its temporary files, and its new folders if it fails. */
interface Created {
  temporaries: string[];
  folders: string[];
}

/** Saves all the files or none, and only if each still has its stamp in `checked`. Only an append bypasses this. */
export function saveFiles(saves: Save[], checked: Grant['checked']): void {
  const created: Created = { temporaries: [], folders: [] };
  const undos: (() => void)[] = [];
  let isSaved = false;
  try {
    const staged = saves.map((save) => stage(save, saves.length > 1, created));
    for (const { target } of staged) assertUnchanged(target, checked);
    for (const { target, next, previous } of staged) {
      putInPlace(next, target);
      undos.push(() => putInPlace(previous, target));
    }
    isSaved = true;
  } catch (error) {
    for (const undo of undos) undo();
    throw error;
  } finally {
    for (const temporary of created.temporaries) fs.rmSync(temporary, { force: true });
    if (!isSaved) removeEmpty(created.folders);
  }
}

const putInPlace = (temporary: string | undefined, target: string): void =>
  temporary ? fs.renameSync(temporary, target) : fs.unlinkSync(target);

/** Writes the new content and a backup to temporary files, so that the steps likely to fail come before any rename. */
function stage({ path, bytes, statsToCopy }: Save, mayBeUndone: boolean, created: Created) {
  const { target, existing } = prepare(path, created.folders);
  const writeTemporary = (content: Buffer, stats: Stats | undefined): string => {
    const temporary = join(dirname(target), `.agentd-${Math.random().toString(36).slice(2)}.tmp`);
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
  return {
    target,
    next: bytes && writeTemporary(bytes, statsToCopy ?? existing),
    previous: existing && mayBeUndone ? writeTemporary(fs.readFileSync(target), existing) : undefined,
  };
}

/** Checks that the file can be written, and creates its missing folders. Adds those to `folders`, deepest first. */
function prepare(path: string, folders: string[] = []): { target: string; existing: Stats | undefined } {
  const target = followLinks(path);
  const existing = fs.statSync(target, { throwIfNoEntry: false });
  if (existing) {
    assertRegular(path, existing);
    // A rename would replace even a file that is marked read-only.
    fs.accessSync(target, fs.constants.W_OK);
  } else {
    const made: string[] = [];
    for (let folder = dirname(target); !fs.existsSync(folder); folder = dirname(folder)) made.push(folder);
    folders.unshift(...made);
    fs.mkdirSync(dirname(target), { recursive: true });
  }
  return { target, existing };
}

function removeEmpty(folders: string[]): void {
  for (const folder of folders) {
    try {
      fs.rmdirSync(folder);
    } catch {
      // It was never made, or someone else has put a file in it.
    }
  }
}

/** Agents take turns on a file, but the user's editor may write at any time. */
function assertUnchanged(target: string, checked: Grant['checked']): void {
  if (checked === undefined) return;
  const now = fs.statSync(target, { bigint: true, throwIfNoEntry: false });
  if ((now ? stampOf(now) : null) === checked[target]) return;
  throw new Error(`${target} was changed by someone else just now, so nothing was written. Read it again first.`);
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
  const fd = fs.openSync(prepare(path).target, 'a');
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

// Synchronous, so that no cancellation can come between the steps of a write and leave it half done.
import fs, { type Stats } from 'node:fs';
import { dirname, join } from 'node:path';
import { stampOf } from '../../../shared/node/file-version.ts';
import { followLinks } from '../../../shared/node/follow-links.ts';
import type { Grant } from '../../../shared/protocol/link.ts';
import { assertRegular } from './regular-file.ts';

export type SaveMode = 'overwrite' | 'append';

/**
 * Every change that a tool makes to a file passes through here. It happens whole or not at all, and replaces only the
 * file with the stamp `checked`.
 */
export function saveFile(path: string, bytes: Buffer, mode: SaveMode, checked?: Grant['checked']): void {
  const target = followLinks(path);
  const existing = fs.statSync(target, { throwIfNoEntry: false });
  if (existing) {
    assertRegular(path, existing);
    // A rename would replace even a file that is marked read-only.
    fs.accessSync(target, fs.constants.W_OK);
  } else {
    fs.mkdirSync(dirname(target), { recursive: true });
  }
  if (mode === 'append') append(target, bytes);
  else replace(target, bytes, existing, checked);
}

function replace(target: string, bytes: Buffer, existing: Stats | undefined, checked?: Grant['checked']): void {
  const temporary = join(dirname(target), `.agentd-${Math.random().toString(36).slice(2)}.tmp`);
  const fd = fs.openSync(temporary, 'wx', existing ? 0o600 : 0o666);
  try {
    fs.writeFileSync(fd, bytes);
    if (existing) copyOwnerAndMode(fd, existing);
    fs.fsyncSync(fd);
    assertUnchanged(target, checked);
    fs.renameSync(temporary, target);
  } catch (error) {
    fs.rmSync(temporary, { force: true });
    throw error;
  } finally {
    fs.closeSync(fd);
  }
}

/** Agents wait for each other, but an editor does not. */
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
function append(target: string, bytes: Buffer): void {
  const fd = fs.openSync(target, 'a');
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

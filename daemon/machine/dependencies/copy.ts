// Reads dependencies and writes them elsewhere. It blocks, so it runs in a process of its own: see main.ts.
// A command may swap any part of the source for a link, so each folder is held open, and no link is followed.
import * as fs from 'node:fs';
import { posix } from 'node:path';
import { errnoOf } from '../../../shared/domain/errors.ts';
import { pathOfOpen } from '../../../shared/tools/files/real-path.ts';
import { native } from '../checkpoints/edits.ts';
import { mayLeadToPlaces, mayNamePlaces, type Relocation } from './relocate.ts';

/** Up to here a copy costs about as much as a mount. */
const SMALL = { entries: 200, bytes: 1024 * 1024 };
/** A larger file among the launchers is a program. */
const MAX_TEXT_BYTES = 1024 * 1024;
/** It has gone or been swapped, or the user cannot read it in the original either. */
const PASSED_OVER = ['ENOENT', 'ENOTDIR', 'ELOOP', 'EINVAL', 'EACCES', 'ENXIO'];
const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK, COPYFILE_EXCL, COPYFILE_FICLONE } = fs.constants;

/** All paths here are byte strings. */
export interface Item {
  /** Where it can be opened. Only the last name of this can be a link. */
  at: string;
  /** Below the checkout's root. */
  path: string;
  type: Pick<fs.Stats, 'isDirectory' | 'isFile' | 'isSymbolicLink'>;
}

function unlessPassedOver<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (!PASSED_OVER.includes(errnoOf(error) ?? '')) throw error;
    return undefined;
  }
}

function withOpen(at: string, use: (held: string, stats: fs.Stats) => void): void {
  const fd = unlessPassedOver(() => fs.openSync(native(at), O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
  if (fd === undefined) return;
  try {
    use(pathOfOpen(fd, at), fs.fstatSync(fd));
  } finally {
    fs.closeSync(fd);
  }
}

function itemsIn(held: string, path: string): Item[] {
  const entries = unlessPassedOver(() => fs.readdirSync(native(held), { encoding: 'latin1', withFileTypes: true }));
  return (entries ?? []).map((type) => ({ at: `${held}/${type.name}`, path: `${path}/${type.name}`, type }));
}

const targetOf = ({ at }: Item) => unlessPassedOver(() => fs.readlinkSync(native(at), 'latin1'));

/** Undefined if the file can stay as it is. */
function relocated(held: string, path: string, stats: fs.Stats, relocation: Relocation): Buffer | undefined {
  if (!stats.isFile() || stats.size > MAX_TEXT_BYTES || !mayNamePlaces(path)) return undefined;
  const text = fs.readFileSync(native(held), 'latin1');
  const moved = relocation.text(path, text);
  return moved === text ? undefined : Buffer.from(moved, 'latin1');
}

export function isSmall(top: Item): boolean {
  let [entries, bytes] = [0, 0];
  const fits = () => entries <= SMALL.entries && bytes <= SMALL.bytes;
  function count({ at, path, type }: Item): void {
    entries++;
    if (!fits() || type.isSymbolicLink()) return;
    withOpen(at, (held, stats) => {
      if (stats.isDirectory()) itemsIn(held, path).forEach(count);
      else bytes += stats.size;
    });
  }
  count(top);
  return fits();
}

/** Makes `to`, by reflinks where the file system has them. `isLeftOut` is asked of each folder's items. */
export function copy(item: Item, to: string, relocation: Relocation, isLeftOut: (item: Item) => boolean): void {
  const { at, path, type } = item;
  const target = type.isSymbolicLink() && targetOf(item);
  if (target) fs.symlinkSync(native(relocation.link(path, target)), native(to));
  if (!type.isDirectory() && !type.isFile()) return;
  withOpen(at, (held, stats) => {
    const text = relocated(held, path, stats, relocation);
    if (text) return fs.writeFileSync(native(to), text, { mode: stats.mode & 0o777, flag: 'wx' });
    if (stats.isDirectory()) {
      fs.mkdirSync(native(to), (stats.mode & 0o777) | 0o700);
      for (const inner of itemsIn(held, path))
        if (!isLeftOut(inner)) copy(inner, `${to}/${posix.basename(inner.path)}`, relocation, isLeftOut);
    } else if (stats.isFile()) fs.copyFileSync(native(held), native(to), COPYFILE_EXCL | COPYFILE_FICLONE);
    else return;
    // Python's compiled files, and npm's record of what is installed, hold only while the times do.
    fs.utimesSync(native(to), stats.atimeMs / 1000, stats.mtimeMs / 1000);
  });
}

/** Writes to `to` only what a copy would change, for an overlay to lay over the rest. */
export function copyChanged(item: Item, to: string, relocation: Relocation, isTop = true): void {
  const { at, path, type } = item;
  const made = () => {
    fs.mkdirSync(native(posix.dirname(to)), { recursive: true });
    return native(to);
  };
  if (type.isSymbolicLink()) {
    const target = targetOf(item);
    const moved = target && relocation.link(path, target);
    if (moved && moved !== target) fs.symlinkSync(native(moved), made());
  } else if (type.isDirectory() ? isTop || mayLeadToPlaces(path) : type.isFile() && mayNamePlaces(path)) {
    withOpen(at, (held, stats) => {
      const text = relocated(held, path, stats, relocation);
      if (text) fs.writeFileSync(made(), text, { mode: stats.mode & 0o777, flag: 'wx' });
      for (const inner of stats.isDirectory() ? itemsIn(held, path) : [])
        copyChanged(inner, `${to}/${posix.basename(inner.path)}`, relocation, false);
    });
  }
}

// Reads paths exactly as they are. This runs outside the sandbox, while a command may swap any folder for a link.
import { closeSync, constants, fstatSync, lstatSync, openSync, readdirSync, readlinkSync, type Stats } from 'node:fs';
import { posix } from 'node:path';
import { errnoOf } from '../../../shared/domain/errors.ts';
import { pathOfOpen } from '../../../shared/tools/files/real-path.ts';
import { type Entry, foldersAbove, isFolder, native } from './edits.ts';
import type { Objects } from './objects.ts';

const GONE = ['ENOENT', 'ENOTDIR', 'ELOOP'];
const CLOSED = ['EACCES', 'EPERM', 'ENAMETOOLONG', 'EINVAL', 'ENXIO'];
const OR_UNDEFINED = { throwIfNoEntry: false };

function unlessUnreadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (![...GONE, ...CLOSED].includes(errnoOf(error) ?? '')) throw error;
    return undefined;
  }
}

export const statOf = (path: string | Buffer): Stats | undefined =>
  unlessUnreadable(() => lstatSync(path, OR_UNDEFINED));

/** By way of `.`, so that a folder which can be listed but not entered counts as unreadable. */
export const namesIn = (folder: string): string[] | undefined =>
  unlessUnreadable(() => readdirSync(native(`${folder}/.`), 'latin1'));

/** Whether a folder above it cannot be entered, so that nobody can tell what is there. */
export function isOutOfReach(path: string): boolean {
  try {
    lstatSync(native(path), OR_UNDEFINED);
    return false;
  } catch (error) {
    return ['EACCES', 'EPERM'].includes(errnoOf(error) ?? '');
  }
}

/** Undefined for a socket, a pipe or a device, which checkpoints pass over. */
export function kindOf({ mode }: Stats): 'file' | 'folder' | 'link' | undefined {
  const type = mode & constants.S_IFMT;
  if (type === constants.S_IFREG) return 'file';
  return type === constants.S_IFDIR ? 'folder' : type === constants.S_IFLNK ? 'link' : undefined;
}

export const modeOf = (stats: Stats): number => (stats.isSymbolicLink() ? 0o777 : stats.mode & 0o7777);

export const omitted = (stats: Stats): Entry => ({
  kind: 'omitted',
  mode: 0,
  // A rename keeps all of these.
  id: [stats.ino, stats.birthtimeMs, ...(stats.isDirectory() ? [] : [stats.size, stats.mtimeMs])].join(),
});

/** Opens a path that must have no link in it. */
export function openExactly(path: string, flags: number): number {
  const fd = openSync(native(path), flags | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  const descriptor = pathOfOpen(fd, '');
  const opened = descriptor ? readlinkSync(descriptor, 'latin1').replace(/ \(deleted\)$/, '') : path;
  if (opened.toLowerCase() === path.replace(/ \(deleted\)$/, '').toLowerCase()) return fd;
  closeSync(fd);
  throw Object.assign(new Error('a folder above it has become a link'), { code: 'ELOOP' });
}

/** Stores a file's or a link's content. Null if it cannot be read. */
export async function storeContent(objects: Objects, path: string, kind: Entry['kind']): Promise<string | null> {
  if (kind === 'link') {
    const target = unlessUnreadable(() => readlinkSync(native(path), 'buffer'));
    return target ? objects.put(target) : null;
  }
  const fd = unlessUnreadable(() => openExactly(path, constants.O_RDONLY));
  if (fd === undefined) return null;
  try {
    const stats = fstatSync(fd);
    return stats.isFile() ? await objects.putFile(fd, stats.size) : null;
  } finally {
    closeSync(fd);
  }
}

/** What is at each of these paths now, with its content stored whatever its size. What lies behind a link is not there. */
export async function look(objects: Objects, root: string, paths: string[]): Promise<(Entry | null)[]> {
  const listings = new Map<string, Set<string> | undefined>();

  /** By the listing too, since some file systems would find `A` under the name `a`. */
  function find(path: string): Stats | undefined {
    const folder = posix.dirname(path);
    if (!listings.has(folder)) {
      const isThere = folder === '.' || find(folder)?.isDirectory();
      const names = isThere ? namesIn(posix.join(root, folder)) : [];
      listings.set(folder, names && new Set(names));
    }
    return listings.get(folder)?.has(posix.basename(path)) === false
      ? undefined
      : statOf(native(posix.join(root, path)));
  }

  async function entryAt(path: string): Promise<Entry | null> {
    const stats = find(path);
    if (!stats) {
      const isBehindLink = () => foldersAbove(path).some((folder) => find(folder)?.isSymbolicLink());
      return isOutOfReach(posix.join(root, path)) && !isBehindLink() ? { kind: 'omitted', mode: 0, id: '' } : null;
    }
    const kind = kindOf(stats);
    if (!kind) return omitted(stats);
    const entry = { kind, mode: modeOf(stats), id: '' };
    if (isFolder(entry)) return entry;
    const id = await storeContent(objects, posix.join(root, path), kind);
    return id ? { ...entry, id } : omitted(stats);
  }

  const entries: (Entry | null)[] = [];
  for (const path of paths) entries.push(await entryAt(path));
  return entries;
}

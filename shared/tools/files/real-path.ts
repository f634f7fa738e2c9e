// File tools run outside the sandbox, while a command may swap any folder or file of the workspace for a link. So they
// use the real path that the daemon judged, and reach it one opened folder at a time, without following a link.
import { closeSync, constants, existsSync, lstatSync, mkdirSync, openSync, type Stats } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { errnoOf } from '../../domain/errors.ts';
import { followLinks } from '../../node/paths.ts';
import type { Grant } from '../../protocol/link.ts';

/** Linux names each open file here. Other systems have no sandbox to get out of, and there a path is only checked. */
const DESCRIPTORS = `/proc/${process.pid}/fd`;
const HAS_DESCRIPTORS = process.platform === 'linux' && existsSync(DESCRIPTORS);
/** Needs no permission to list the folder. Node has no name for it. */
const O_PATH = 0o10000000;

/** `path` leads to the same place until `release`, whatever is renamed meanwhile. */
export interface Held {
  path: string;
  release(): void;
}

/** Where a path of a call leads. Every file tool starts from this. */
export function realPathOf({ cwd, judged = [] }: Pick<Grant, 'judged'> & { cwd: string }, path: string): string {
  const named = resolve(cwd, path);
  const [real, ...others] = judged.flatMap(([typed, real]) => (resolve(cwd, typed) === named ? real : []));
  if (others.some((other) => other !== real)) throw swapped(named);
  return real ?? followLinks(named);
}

/** With `made`, missing folders are created and added to it, deepest first. */
export function holdFolder(real: string, made?: string[]): Held {
  if (real === '/') return { path: '/', release() {} };
  return withEntry(real, (entry) => enter(entry, real, made), made);
}

function enter(entry: string, real: string, made?: string[]): Held {
  if (made && !lstatSync(entry, { throwIfNoEntry: false })) {
    try {
      mkdirSync(entry);
      made.unshift(real);
    } catch (error) {
      if (errnoOf(error) !== 'EEXIST') throw error;
    }
  }
  statEntry(entry, real);
  if (!HAS_DESCRIPTORS) return { path: entry, release() {} };
  const fd = openSync(entry, O_PATH | constants.O_DIRECTORY | constants.O_NOFOLLOW);
  return { path: pathOfOpen(fd, real), release: () => closeSync(fd) };
}

/** `use` gets a path that only the last name can redirect, so it must not follow a link there. */
export function withEntry<Result>(real: string, use: (entry: string) => Result, made?: string[]): Result {
  return naming(real, () => {
    const folder = holdFolder(dirname(real), made);
    try {
      return use(join(folder.path, basename(real)));
    } finally {
      folder.release();
    }
  });
}

export function statEntry(entry: string, real: string): Stats {
  const stats = lstatSync(entry);
  if (!stats.isSymbolicLink()) return stats;
  // This throws for a loop of links, which never had a real path.
  followLinks(real);
  throw swapped(real);
}

export const statReal = (real: string): Stats => withEntry(real, (entry) => statEntry(entry, real));

/** A path by which another program opens the same file. */
export const pathOfOpen = (fd: number, real: string): string => (HAS_DESCRIPTORS ? `${DESCRIPTORS}/${fd}` : real);

/** Makes a system error name the file, since a descriptor means nothing to a model. */
export function naming<Result>(real: string, action: () => Result): Result {
  try {
    return action();
  } catch (error) {
    if (!(error instanceof Error && 'path' in error)) throw error;
    throw Object.assign(error, { path: real, message: error.message.replace(/'.*'/s, () => `'${real}'`) });
  }
}

const swapped = (path: string): Error =>
  new Error(`A symbolic link at ${path} changed after this call was permitted, so nothing was done. Call it again.`);

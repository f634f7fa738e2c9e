import { existsSync, lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { errnoOf } from '../domain/errors.ts';

const LONGEST_PATH = 4096;
/** A path that is relative, or has an empty name, a `.` or a `..` in it. */
const UNTIDY = /^(?!\/)|\/\.{0,2}(?:\/|$)/;

/** Like realpath, for a file or a link's target that does not exist yet. */
export function followLinks(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (errnoOf(error) !== 'ENOENT') throw error;
  }
  const folder = followLinks(dirname(path));
  const entry = join(folder, basename(path));
  const isLink = lstatSync(entry, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink ? followLinks(resolve(folder, readlinkSync(entry))) : entry;
}

/** The folders from the root of the git repository down to `folder`, or null outside a repository. */
export function foldersFromRepositoryRoot(folder: string): string[] | null {
  if (existsSync(join(folder, '.git'))) return [folder];
  const above = dirname(folder) === folder ? null : foldersFromRepositoryRoot(dirname(folder));
  return above && [...above, folder];
}

/** Models invent folders, as in /home/user/project/src/a.js. Gives the longest end of such a path that `cwd` has. */
export function realEnding(cwd: string, path: string): string | undefined {
  const whole = resolve(cwd, path);
  if (whole.length > LONGEST_PATH || existsSync(dirname(whole))) return undefined;
  const names = whole.split('/').slice(1);
  return names.map((_, first) => names.slice(first).join('/')).find((end) => existsSync(join(cwd, end)));
}

/** By their text alone. A command's guards ask this hundreds of times. */
export function isInside(folder: string, path: string): boolean {
  const [outer, inner] = [tidy(folder), tidy(path)];
  return inner.startsWith(outer) && (inner.length === outer.length || inner[outer.length] === '/' || outer === '/');
}

/** `resolve`, without its cost where there is nothing to tidy. */
const tidy = (path: string): string => (UNTIDY.test(path) ? resolve(path) : path);

export const expandTilde = (path: string, userHome: string): string => path.replace(/^~(?=\/|$)/, () => userHome);

/** A path as a command names it, which may begin with `~` or `$HOME`. */
export const withHome = (path: string, userHome: string): string =>
  path.replace(/^(?:~|\$HOME|\$\{HOME\})\/(.*)/, (_, rest) => join(userHome, rest));

/** `followLinks` that never throws. A path that cannot be followed cannot be opened either, and the tool says why. */
export function resolved(path: string): string {
  try {
    return followLinks(path);
  } catch {
    return path;
  }
}

/** A glob that matches only this path. */
export const literalPath = (path: string): string => path.replace(/[\\*?[\]{}()!+@|]/g, '\\$&');

export const escapePath = (path: string): string => path.replace(/[^\w/]/g, '\\$&');

/** The source of a regular expression for a path and all that is below it. */
export const patternBelow = (path: string): string => `^${escapePath(path)}(?:/|$)`;

/** The user's home folder, with links resolved. */
export const userHomeIn = (env: NodeJS.ProcessEnv): string => resolved(env.HOME || homedir());

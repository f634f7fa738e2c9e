// Finds every repository below a folder, whether or not git ignores it.
import type { Dirent } from 'node:fs';
import { chmod, lstat, readdir, rename } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { errnoOf } from '../../../shared/domain/errors.ts';
import { asideSuffix } from './set-aside.ts';

/** More would keep the daemon's other work with files waiting. */
const FOLDERS_AT_ONCE = 16;

/** It often has far more folders than the rest of a project. */
export const PACKAGES = 'node_modules';

export interface Repositories {
  /** The folders that have a `.git`. */
  checkouts: string[];
  /** With the bare ones, which git obeys when it is run inside them. */
  gitFolders: string[];
}

export interface Search {
  roots: string[];
  /** What no command can write. */
  skipped: string[];
  skipsPackages: boolean;
  /** Whether a command may have made a change at that time. */
  isExposed: (at: number) => boolean;
}

export async function findRepositories({ roots, skipped, skipsPackages, isExposed }: Search): Promise<Repositories> {
  const found: Repositories = { checkouts: [], gitFolders: [] };
  const pending = [...roots];

  async function visit(folder: string): Promise<void> {
    const entries = await list(folder, isExposed).catch(() => []);
    const has = (name: string) =>
      entries.some((entry) => entry.name.length === name.length && entry.name.toLowerCase() === name);
    const isDotGit = basename(folder) === '.git';
    if (has('.git')) found.checkouts.push(folder);
    if (isDotGit || (has('head') && (has('objects') || has('commondir')))) found.gitFolders.push(folder);
    for (const entry of entries) {
      // Nobody runs git in the rest of a `.git`, and its objects are many.
      if (!entry.isDirectory() || (isDotGit && entry.name !== 'modules' && entry.name !== 'worktrees')) continue;
      const path = join(folder, entry.name);
      if (!skipped.includes(path) && !(skipsPackages && entry.name === PACKAGES)) pending.push(path);
    }
  }

  while (pending.length > 0) await Promise.all(pending.splice(-FOLDERS_AT_ONCE).map(visit));
  return found;
}

/** Git can enter two kinds of folder that a plain listing cannot. Those that a command made are opened up. */
async function list(folder: string, isExposed: Search['isExposed']): Promise<Dirent[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(async (error: unknown) => {
    if (errnoOf(error) !== 'EACCES' || !(await letRead(folder, isExposed))) throw error;
    return readdir(folder, { withFileTypes: true });
  });
  if (!entries.some((entry) => entry.name.includes('\uFFFD') && entry.isDirectory())) return entries;
  for (const name of await readdir(folder, 'buffer')) {
    if (name.equals(Buffer.from(name.toString()))) continue;
    const path = Buffer.concat([Buffer.from(`${folder}/`), name]);
    const stats = await lstat(path);
    if (stats.isDirectory() && isExposed(stats.ctimeMs)) await rename(path, join(folder, `not-utf-8${asideSuffix()}`));
  }
  return readdir(folder, { withFileTypes: true });
}

async function letRead(folder: string, isExposed: Search['isExposed']): Promise<boolean> {
  const stats = await lstat(folder);
  const isClosed = stats.isDirectory() && (stats.mode & 0o500) === 0o100 && isExposed(stats.ctimeMs);
  if (isClosed) await chmod(folder, stats.mode | 0o400);
  return isClosed;
}

import { realpathSync, statSync } from 'node:fs';
import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { privateFolderOf } from '../../../shared/node/home.ts';
import { isInside } from '../../../shared/node/paths.ts';
import { ownFolders } from '../../../shared/node/work-folders.ts';
import { look, settingsIn, smallFile } from '../../config/git-files.ts';

const MAX_SUBMODULES = 32;

/** What makes git run a program, or look for its configuration elsewhere. */
const SETTINGS = ['hooks', 'config', 'config.worktree', 'commondir', 'gitdir', 'worktrees'];

export interface GitFolders {
  writable: string[];
  readOnly: string[];
  /** The user's git folder, if the workspace is an agent's worktree. */
  shown?: string[];
  /** Those with a configuration of their own: the repository's and its submodules'. */
  owned: string[];
}

/** The git folders that a commit must write, and the files in them that could run a program outside the sandbox. */
export async function gitFoldersOf({ workspace, home }: { workspace: string; home: string }): Promise<GitFolders> {
  const dotGit = join(workspace, '.git');
  const found = look(dotGit, statSync);
  if (!found) return { writable: [], readOnly: [], owned: [] };
  if (found.isDirectory()) return guarded(dotGit, [], []);

  // A command may have written this pointer, so it counts only if the folder that it names points back.
  const own = follow(dotGit, /^gitdir: (.+)/, workspace);
  if (own && !isInside(workspace, own)) {
    if (own === privateFolderOf(workspace) && ownFolders(home).some((folder) => isInside(folder, workspace))) {
      const lenders = settingsIn(join(own, 'config')).filter(({ key }) => key === 'agentd.lender');
      const folders = await guarded(own, [own], [dotGit, join(own, 'objects/info/alternates')]);
      return { ...folders, shown: lenders.map(({ value }) => value) };
    }
    if (basename(dirname(own)) === 'worktrees' && follow(join(own, 'gitdir'), /(.+)/, own) === dotGit) {
      const common = dirname(dirname(own));
      return guarded(common, [common, own], [dotGit, ...settingsOf(own)]);
    }
    if (follow(join(own, 'config'), /^\s*worktree = (.+)/m, own) === workspace) {
      return guarded(own, [own], [dotGit]);
    }
  }
  return { writable: [], readOnly: [dotGit], owned: [] };
}

/** The real path that a file names. */
function follow(file: string, pattern: RegExp, base: string): string | undefined {
  try {
    const path = pattern.exec(smallFile(file) ?? '')?.[1];
    return path && realpathSync.native(resolve(base, path));
  } catch {
    return undefined;
  }
}

const settingsOf = (gitFolder: string): string[] => SETTINGS.map((name) => join(gitFolder, name));

async function guarded(gitFolder: string, writable: string[], pointers: string[]): Promise<GitFolders> {
  const owned = await withSubmodules(gitFolder);
  return { writable, readOnly: [...pointers, ...owned.flatMap(settingsOf)], owned };
}

async function withSubmodules(gitFolder: string): Promise<string[]> {
  const folders = [gitFolder];
  const pending = [join(gitFolder, 'modules')].filter((folder) => look(folder));
  for (const folder of pending) {
    const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
    const isGitFolder = entries.some(({ name }) => name === 'HEAD');
    if (isGitFolder) folders.push(folder);
    const inner = entries.filter((entry) => entry.isDirectory() && (!isGitFolder || entry.name === 'modules'));
    if (pending.length < MAX_SUBMODULES * 4)
      pending.push(...inner.slice(0, MAX_SUBMODULES).map(({ name }) => join(folder, name)));
  }
  return folders.slice(0, MAX_SUBMODULES + 1);
}

/**
 * Only what exists can be made read-only, so a command could create a setting that git then obeys outside the sandbox.
 * This creates those that mean the same to git when empty as when missing.
 */
export async function createGitSettings(folders: string[]): Promise<void> {
  const create = (folder: string) => [
    look(join(folder, 'hooks')) ?? mkdir(join(folder, 'hooks')),
    look(join(folder, 'config.worktree')) ?? writeFile(join(folder, 'config.worktree'), '', { flag: 'wx' }),
  ];
  await Promise.allSettled(folders.filter(isReal).flatMap<unknown>(create));
}

/** A command could replace a folder with a link, to make the daemon write elsewhere. */
function isReal(folder: string): boolean {
  try {
    return realpathSync.native(folder) === folder;
  } catch {
    return false;
  }
}

import { mkdir, readdir, readFile, realpath, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { isInside } from '../policy/places.ts';

const MAX_POINTER_BYTES = 1_000_000;
const MAX_SUBMODULES = 32;

/** What makes git run a program, or look for its configuration elsewhere. */
const SETTINGS = ['hooks', 'config', 'config.worktree', 'commondir', 'gitdir'];

export interface GitFolders {
  writable: string[];
  readOnly: string[];
}

/** What a commit in this workspace must write, and what in there would let a command act outside the sandbox later. */
export async function gitFoldersOf(workspace: string): Promise<GitFolders> {
  const dotGit = join(workspace, '.git');
  const found = await stat(dotGit).catch(() => undefined);
  if (!found) return { writable: [], readOnly: [] };
  if (found.isDirectory()) return { writable: [], readOnly: await settingsOf(dotGit) };

  // A command may have written this pointer, so it counts only if the folder that it names points back.
  const own = await follow(dotGit, /^gitdir: (.+)/, workspace);
  if (own && !isInside(workspace, own)) {
    if (basename(dirname(own)) === 'worktrees' && (await follow(join(own, 'gitdir'), /(.+)/, own)) === dotGit) {
      const common = dirname(dirname(own));
      const settings = [...(await settingsOf(common)), ...SETTINGS.map((name) => join(own, name))];
      return { writable: [common, own], readOnly: [dotGit, dirname(own), ...settings] };
    }
    if ((await follow(join(own, 'config'), /^\s*worktree = (.+)/m, own)) === workspace) {
      return { writable: [own], readOnly: [dotGit, ...(await settingsOf(own))] };
    }
  }
  return { writable: [], readOnly: [dotGit] };
}

/** The real path that a file names. */
async function follow(file: string, pattern: RegExp, base: string): Promise<string | undefined> {
  try {
    const found = await stat(file);
    if (!found.isFile() || found.size > MAX_POINTER_BYTES) return undefined;
    const path = pattern.exec(await readFile(file, 'utf8'))?.[1];
    return path && (await realpath(resolve(base, path)));
  } catch {
    return undefined;
  }
}

async function settingsOf(gitFolder: string): Promise<string[]> {
  // Only what exists can be made read-only.
  await mkdir(join(gitFolder, 'hooks')).catch(() => {});
  const folders = [gitFolder];
  const pending = [join(gitFolder, 'modules')];
  for (const folder of pending) {
    const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
    const isGitFolder = entries.some(({ name }) => name === 'HEAD');
    if (isGitFolder) folders.push(folder);
    const inner = entries.filter((entry) => entry.isDirectory() && (!isGitFolder || entry.name === 'modules'));
    if (pending.length < MAX_SUBMODULES * 4)
      pending.push(...inner.slice(0, MAX_SUBMODULES).map(({ name }) => join(folder, name)));
  }
  return folders.slice(0, MAX_SUBMODULES + 1).flatMap((folder) => SETTINGS.map((name) => join(folder, name)));
}

// Where working copies lie. Many programs pass over a path that has a dot folder in it, as Express does when it sends a
// file. So a home with such a path, as the default one is, has folders for them beside the first dot folder.
import { accessSync, chmodSync, constants, lstatSync, mkdirSync, type Stats, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { AgentdError } from '../domain/errors.ts';
import { runnersPath, worktreesPath } from './home.ts';
import { foldersFromRepositoryRoot, isInside, resolved } from './paths.ts';
import { sha256 } from './secrets.ts';

const ENTRIES = { worktrees: worktreesPath, runners: runnersPath };
type Kind = keyof typeof ENTRIES;

export const hasDotFolder = (path: string): boolean => path.includes('/.');

/** The real paths at which they may be: the home's own entry, which the user may have made a link, and the one beside. */
export const workFolders = (home: string, kind: Kind) => foldersOf(resolved(home), kind);

function foldersOf(realHome: string, kind: Kind): [own: string, ...beside: string[]] {
  const entry = ENTRIES[kind](realHome);
  const own = look(entry)?.isSymbolicLink() ? resolved(entry) : entry;
  const dot = realHome.indexOf('/.');
  if (dot < 0) return [own];
  const rest = realHome.slice(dot + 1);
  const suffix = rest === '.agentd' ? '' : `-${sha256(rest).slice(0, 8)}`;
  return [own, `${realHome.slice(0, dot)}/agentd-${kind}${suffix}`];
}

/** Where new ones go. */
export function workFolder(home: string, kind: Kind): string {
  const [own, beside] = workFolders(home, kind);
  return beside && hasDotFolder(own) && [beside, dirname(beside)].some(mayWriteIn) ? beside : own;
}

function mayWriteIn(folder: string): boolean {
  try {
    accessSync(folder, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** The home and its outer folders, as real paths. */
export function ownFolders(home: string): [realHome: string, ...outer: string[]] {
  const realHome = resolved(home);
  const folders = [...foldersOf(realHome, 'worktrees'), ...foldersOf(realHome, 'runners')];
  return [realHome, ...folders.filter((folder) => !isInside(realHome, folder))];
}

/** Those that are outside the home, and need the care that it gets. They may not exist yet. */
export const outerFolders = (home: string): string[] => ownFolders(home).slice(1);

export const isInWorktrees = (home: string, path: string): boolean =>
  workFolders(home, 'worktrees').some((folder) => isInside(folder, path));

/** Others may be able to write beside the home, so what is already there counts only if it is the user's own folder. */
export function faultOfWorkFolder(folder: string): string | undefined {
  const found = look(folder);
  if (!found || (found.isDirectory() && found.uid === process.getuid?.())) return undefined;
  return `agentd keeps working copies in ${folder}, but that is a link, a file or another user's folder`;
}

export function makeWorkFolder(folder: string): void {
  const isNew = !look(folder) && mkdirSync(folder, { recursive: true, mode: 0o700 });
  const fault = faultOfWorkFolder(folder);
  if (fault) throw new AgentdError('refused', `${fault}. Move it away.`);
  chmodSync(folder, 0o700);
  // As with a home inside a project, or a repository of dotfiles.
  if (isNew && foldersFromRepositoryRoot(folder)) writeFileSync(join(folder, '.gitignore'), '/*\n');
}

function look(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

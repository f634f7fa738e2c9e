// Where working copies lie. Many programs pass over a path that has a dot folder in it, as Express does when it sends a
// file. So a home with such a path, as the default one is, has folders for them beside the first dot folder.
import { accessSync, chmodSync, constants, existsSync, lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { AgentdError } from '../domain/errors.ts';
import { runnersPath, worktreesPath } from './home.ts';
import { foldersFromRepositoryRoot, isInside, resolved } from './paths.ts';
import { sha256 } from './secrets.ts';

const ENTRIES = { worktrees: worktreesPath, runners: runnersPath };
type Kind = keyof typeof ENTRIES;

const hasDotFolder = (path: string): boolean => path.includes('/.');

/** The real paths at which they may be: the home's own entry, which the user may have made a link, and the one beside. */
export function workFolders(home: string, kind: Kind): [own: string, ...beside: string[]] {
  const realHome = resolved(home);
  const own = resolved(ENTRIES[kind](realHome));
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

/** Those that are outside the home, and need the care that it gets. They may not exist yet. */
export const outerFolders = (home: string): string[] =>
  [...workFolders(home, 'worktrees'), ...workFolders(home, 'runners')].filter(
    (folder) => !isInside(resolved(home), folder),
  );

/** The home and its outer folders, as real paths. */
export const ownFolders = (home: string): string[] => [resolved(home), ...outerFolders(home)];

export const isInWorktrees = (home: string, path: string): boolean =>
  workFolders(home, 'worktrees').some((folder) => isInside(folder, path));

/** Others may be able to write beside the home, so what is already there counts only if it is the user's own folder. */
export function makeWorkFolder(folder: string): void {
  if (!lstatSync(folder, { throwIfNoEntry: false })) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    // As with a home inside a project, or a repository of dotfiles.
    if (foldersFromRepositoryRoot(folder) && !existsSync(join(folder, '.gitignore')))
      writeFileSync(join(folder, '.gitignore'), '/*\n');
  }
  const found = lstatSync(folder);
  if (!found.isDirectory() || found.uid !== process.getuid?.()) {
    throw new AgentdError(
      'refused',
      `agentd keeps working copies in ${folder}, but that is a link, a file or another user's folder. Move it away.`,
    );
  }
  if (found.mode & 0o077) chmodSync(folder, 0o700);
}

// Where agent files and skills are kept, and how those folders are searched.
import type { Dirent } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { join } from 'node:path';
import type { Origin } from '../../../shared/domain/agent-type.ts';
import { errnoOf } from '../../../shared/domain/errors.ts';
import { agentFilesPath, skillsPath } from '../../../shared/node/home.ts';
import { foldersFromRepositoryRoot } from '../../../shared/node/paths.ts';
import { MAX_FILES, MAX_FOLDER_ENTRIES } from './limits.ts';

const PRODUCT_FOLDERS = ['.agentd', '.agents', '.kimi-code', '.claude', '.codex', '.opencode'];

/** A file or a folder, and whose it is. */
export interface Location {
  path: string;
  origin: Origin;
}

/** Why a file or a folder could not be loaded. */
export interface Problem {
  path: string;
  message: string;
}

export const formatProblem = ({ path, message }: Problem): string => `${path}: ${message}`;

export const projectFolders = (cwd: string): string[] => foldersFromRepositoryRoot(cwd) ?? [cwd];

/** The project's and then the user's folders of one kind, in order of precedence. They may not exist. */
export function standardFolders(kind: 'agents' | 'skills', cwd: string, home: string, userHome?: string): Location[] {
  const under = (folder: string) => PRODUCT_FOLDERS.map((product) => join(folder, product, kind));
  const user = [kind === 'agents' ? agentFilesPath(home) : skillsPath(home), ...(userHome ? under(userHome) : [])];
  const project = projectFolders(cwd).toReversed().flatMap(under);
  return [
    ...project.filter((path) => !user.includes(path)).map((path): Location => ({ path, origin: 'project' })),
    ...user.map((path): Location => ({ path, origin: 'user' })),
  ];
}

/** Keeps a recursive search within its limits, and out of loops of symbolic links. */
export function startSearch(problems: Problem[], hasEnough: () => boolean) {
  const visited = new Set<string>();
  let entriesSeen = 0;
  const isFull = () => hasEnough() || entriesSeen > MAX_FOLDER_ENTRIES;

  return {
    /** Calls `visit` unless the folder has been searched already. An error becomes a problem. */
    async enter(path: string, visit: () => Promise<void>): Promise<void> {
      try {
        const real = await realpath(path);
        if (visited.has(real)) return;
        visited.add(real);
        await visit();
      } catch (error) {
        const message = `it cannot be searched (${errnoOf(error)}). Make it a folder that you can read.`;
        problems.push({ path, message });
      }
    },

    /** A folder's entries by name, without hidden ones and node_modules. It ends early at a limit. */
    *visible(entries: Dirent[]): Generator<Dirent> {
      for (const entry of entries.slice(0, MAX_FOLDER_ENTRIES + 1).sort((a, b) => (a.name < b.name ? -1 : 1))) {
        entriesSeen++;
        if (isFull()) return;
        if (!entry.name.startsWith('.') && entry.name !== 'node_modules') yield entry;
      }
    },

    /** Whether a limit has been reached. If so, this is reported as a problem with `path`. */
    stopsAt(path: string, things: string): boolean {
      if (!isFull()) return false;
      const limit = `${MAX_FILES} ${things} or ${MAX_FOLDER_ENTRIES} folder entries`;
      problems.push({ path, message: `the search stopped here, at its limit of ${limit}. Remove some.` });
      return true;
    },
  };
}

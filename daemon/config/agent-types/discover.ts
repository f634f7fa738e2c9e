import { readdir, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { type Location, type Problem, standardFolders, startSearch } from './folders.ts';
import { MAX_FILES, MAX_FOLDER_DEPTH } from './limits.ts';

export const AGENT_FILE = /\.(md|markdown|ya?ml|toml)$/i;

export interface Search {
  cwd: string;
  /** agentd's own home. */
  home: string;
  userHome: string | undefined;
  /** Files or folders that come before all others. */
  agentFiles?: readonly string[];
  /** Folders that come after all others. */
  pluginFolders?: readonly string[];
  /** Files to leave out. */
  without?: readonly string[];
}

/** Every agent file, in order of precedence. What cannot be searched is added to `problems`. */
export async function discover(where: Search, problems: Problem[]): Promise<Location[]> {
  const files: Location[] = [];
  const search = startSearch(problems, () => files.length > MAX_FILES);

  async function walk({ path: folder, origin }: Location, depth: number): Promise<void> {
    if (depth > MAX_FOLDER_DEPTH) {
      const message = `not searched, being over ${MAX_FOLDER_DEPTH} folders deep. Move its files up.`;
      problems.push({ path: folder, message });
      return;
    }
    for (const entry of search.visible(await readdir(folder, { withFileTypes: true }))) {
      const path = join(folder, entry.name);
      const target = entry.isSymbolicLink() ? await stat(path).catch(() => entry) : entry;
      if (target.isDirectory()) await search.enter(path, () => walk({ path, origin }, depth + 1));
      else if (AGENT_FILE.test(entry.name)) files.push({ path, origin });
    }
  }

  const roots = rootsOf(where);
  const stats = await Promise.all(roots.map(({ path }) => stat(path).catch(() => undefined)));
  for (const [index, root] of roots.entries()) {
    if (stats[index]?.isDirectory()) await search.enter(root.path, () => walk(root, 0));
    else if (root.origin === 'option') files.push(root);
    if (search.stopsAt(root.path, 'agent files')) break;
  }
  return files.slice(0, MAX_FILES).filter(({ path }) => !where.without?.includes(path));
}

const rootsOf = ({ cwd, home, userHome, agentFiles = [], pluginFolders = [] }: Search): Location[] =>
  [
    ...agentFiles.map((path): Location => ({ path, origin: 'option' })),
    ...standardFolders('agents', cwd, home, userHome),
    ...pluginFolders.map((path): Location => ({ path, origin: 'plugin' })),
  ].map(({ path, origin }) => ({ path: resolve(cwd, path), origin }));

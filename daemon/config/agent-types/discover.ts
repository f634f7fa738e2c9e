import { readdir, realpath, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Origin } from '../../../shared/domain/agent-type.ts';
import { errnoOf } from '../../../shared/domain/errors.ts';
import { foldersFromRepositoryRoot } from '../../../shared/node/paths.ts';
import { MAX_FILES, MAX_FOLDER_DEPTH, MAX_FOLDER_ENTRIES } from './limits.ts';

export const PRODUCTS = ['.agentd', '.agents', '.kimi-code', '.claude', '.codex', '.opencode'];
const AGENT_FILE = /\.(md|markdown|ya?ml|toml)$/i;

export interface Search {
  cwd: string;
  /** agentd's own home. */
  home: string;
  /** The user's. */
  userHome: string | undefined;
  /** Files or folders that come before all others. */
  agentFiles?: readonly string[];
  /** Folders that come after all others. */
  pluginFolders?: readonly string[];
}

/** A file or a folder, and whose it is. */
export interface Place {
  path: string;
  origin: Origin;
}

export const projectFolders = (cwd: string): string[] => foldersFromRepositoryRoot(cwd) ?? [cwd];

/** Every agent file, in the order of precedence. What cannot be searched is added to `problems`. */
export async function discover(search: Search, problems: string[]): Promise<Place[]> {
  const files: Place[] = [];
  const visited = new Set<string>();
  let entriesSeen = 0;
  const isFull = () => files.length > MAX_FILES || entriesSeen > MAX_FOLDER_ENTRIES;

  async function walk({ path: folder, origin }: Place, depth: number): Promise<void> {
    const real = await realpath(folder);
    if (visited.has(real)) return;
    visited.add(real);
    if (depth > MAX_FOLDER_DEPTH) {
      problems.push(`${folder}: not searched, being over ${MAX_FOLDER_DEPTH} folders deep. Move its files up.`);
      return;
    }
    const entries = await readdir(folder, { withFileTypes: true });
    for (const entry of entries.slice(0, MAX_FOLDER_ENTRIES + 1).sort((a, b) => (a.name < b.name ? -1 : 1))) {
      entriesSeen++;
      if (isFull()) return;
      if (entry.name.startsWith('.') || entry.name === 'node_modules') continue;
      const place = { path: join(folder, entry.name), origin };
      const target = entry.isSymbolicLink() ? await stat(place.path).catch(() => entry) : entry;
      if (target.isDirectory()) await enter(place, depth + 1);
      else if (AGENT_FILE.test(entry.name)) files.push(place);
    }
  }

  const enter = (place: Place, depth: number) =>
    walk(place, depth).catch((error) => {
      problems.push(`${place.path}: it cannot be searched (${errnoOf(error)}). Make it a folder that you can read.`);
    });

  const places = placesToSearch(search);
  const found = await Promise.all(places.map(({ path }) => stat(path).catch(() => undefined)));
  for (const [index, place] of places.entries()) {
    if (found[index]?.isDirectory()) await enter(place, 0);
    else if (place.origin === 'option') files.push(place);
    if (!isFull()) continue;
    problems.push(
      `${place.path}: the search stopped here, at its limit of ${MAX_FILES} agent files or ${MAX_FOLDER_ENTRIES} folder entries. Remove some.`,
    );
    break;
  }
  return files.slice(0, MAX_FILES);
}

function placesToSearch({ cwd, home, userHome, agentFiles = [], pluginFolders = [] }: Search): Place[] {
  const under = (folder: string) => PRODUCTS.map((product) => join(folder, product, 'agents'));
  const from = (origin: Origin, paths: readonly string[]) =>
    paths.map((path) => ({ path: resolve(cwd, path), origin }));
  const own = [join(home, 'agents'), ...(userHome ? under(userHome) : [])];
  const project = projectFolders(cwd).toReversed().flatMap(under);
  return [
    ...from('option', agentFiles),
    ...from(
      'project',
      project.filter((folder) => !own.includes(folder)),
    ),
    ...from('user', own),
    ...from('plugin', pluginFolders),
  ];
}

// Finds the files and folders that a mention may mean.
import { execFile } from 'node:child_process';
import { readdir } from 'node:fs/promises';
import { foldersFromRepositoryRoot } from '../../../shared/node/paths.ts';

const LIST_MS = 10_000;
const LIST_BYTES = 32 * 2 ** 20;

export interface Listing {
  /** A folder's ends in a slash. */
  paths: string[];
  /** Why some may be missing. */
  problem?: string;
}

/** All that lies below a folder and is not ignored. */
export async function listTree(cwd: string, signal: AbortSignal): Promise<Listing> {
  const { rgPath } = await import('@vscode/ripgrep');
  // Inside a repository this flag would also apply the ignore files above its root.
  const ignoreFlags = foldersFromRepositoryRoot(cwd) ? [] : ['--no-require-git'];
  const flags = ['--files', '--null', '--no-config', '--no-messages', '--hidden', '--glob=!.git', ...ignoreFlags];
  return new Promise((resolve) => {
    execFile(rgPath, flags, { cwd, signal, timeout: LIST_MS, maxBuffer: LIST_BYTES }, (error, output) => {
      const paths = withFolders(output.split('\0').slice(0, -1));
      // An exit code only says that there are no files, or that a folder is closed to us.
      if (!error || typeof error.code === 'number') resolve({ paths });
      else resolve({ paths, problem: paths.length ? 'Too many files to search them all' : `Cannot list ${cwd}` });
    });
  });
}

function withFolders(files: string[]): string[] {
  const folders = new Set<string>();
  for (const file of files) {
    for (let folder = folderOf(file); folder && !folders.has(folder); folder = folderOf(folder)) folders.add(folder);
  }
  return [...folders, ...files];
}

const folderOf = (path: string): string => path.slice(0, path.lastIndexOf('/', path.length - 2) + 1);

/** What is directly in a folder, which was typed as `shown`. */
export async function listFolder(folder: string, shown: string): Promise<Listing> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  return { paths: entries.map((entry) => shown + entry.name + (entry.isDirectory() ? '/' : '')) };
}

/** The best of the paths that hold the query's characters in its order, whatever their case. */
export function bestPaths(paths: string[], query: string, most: number): string[] {
  const wanted = query.toLowerCase();
  const best: { path: string; cost: number }[] = [];
  for (const path of paths) {
    const cost = costOf(path.toLowerCase(), wanted);
    if (cost === Infinity || cost > (best[most - 1]?.cost ?? Infinity)) continue;
    const at = best.findLastIndex((other) => other.cost < cost || (other.cost === cost && other.path < path)) + 1;
    best.splice(at, 0, { path, cost });
    best.length = Math.min(best.length, most);
  }
  return best.map(({ path }) => path);
}

/** The kind of match counts most, then how close together its characters are, and then how short the path is. */
function costOf(path: string, query: string): number {
  const spread = spreadOf(path, query);
  if (spread === Infinity) return Infinity;
  const nameAt = folderOf(path).length;
  // A folder's own entries are in the order of their names, with the hidden ones last.
  if (path.startsWith(query) && query.length === nameAt) return path[nameAt] === '.' ? 1 : 0;
  const at = path.lastIndexOf(query);
  const isInName = at >= 0 && at + query.length > nameAt;
  const isAtStart = path.startsWith(query, nameAt) || (isInName && (at === 0 || path[at - 1] === '/'));
  const kind = isAtStart ? 1 : isInName ? 2 : at >= 0 ? 3 : 4;
  return kind * 1e8 + (at >= 0 ? 0 : spread) * 1e4 + path.length;
}

/** How many characters it takes to hold those of the query. From the end, where the file's own name is. */
function spreadOf(path: string, query: string): number {
  let start = path.length;
  for (let index = query.length - 1; index >= 0; index--) {
    start = start > 0 ? path.lastIndexOf(query.charAt(index), start - 1) : -1;
    if (start < 0) return Infinity;
  }
  let end = start;
  for (const character of query) end = path.indexOf(character, end) + character.length;
  return end - start;
}

import { stat } from 'node:fs/promises';
import { relative, resolve } from 'node:path';
import { type Reading, readRecords } from '../../commands/read-records.ts';
import { foldersFromRepositoryRoot } from '../../../shared/node/repository.ts';
import { assertRegular } from '../files/regular-file.ts';
import type { ToolContext } from '../tool.ts';

const SEARCH_TIMEOUT_MS = 60_000;
/** Sorted, so that the same search gives the same result and can be paged. NUL ends a path. */
const COMMON_FLAGS = ['--no-config', '--hidden', '--glob=!.git', '--sort=path', '--null'];

export interface Search {
  /** The absolute path of a file or folder. */
  root: string;
  flags: string[];
  separator: '\n' | '\0';
}

/** Streams ripgrep's records to `take`, until that returns false. Paths below the working folder are relative. */
export async function ripgrep(
  { root, flags, separator }: Search,
  { cwd, commands, signal }: ToolContext,
  take: (record: string) => boolean,
): Promise<Reading> {
  const stats = await stat(root);
  if (!stats.isDirectory()) assertRegular(root, stats);
  const { rgPath } = await import('@vscode/ripgrep');
  // Inside a repository this flag would also apply the ignore files above its root.
  const ignoreFlags = foldersFromRepositoryRoot(root) ? [] : ['--no-require-git'];
  const fromCwd = relative(cwd, root);
  const target = fromCwd.startsWith('..') ? root : `./${fromCwd}`;
  const args = [...COMMON_FLAGS, ...ignoreFlags, ...flags, '--', target];
  const launch = { program: rgPath, args, cwd, signal, timeoutMs: SEARCH_TIMEOUT_MS };
  const reading = await readRecords(commands, launch, separator, (record) => take(record.replace(/^\.\//, '')));
  signal.throwIfAborted();
  return reading;
}

/**
 * Tests the paths that `ripgrep` gives against a glob, which may start from the root of the search, the working folder
 * or `/`. ripgrep's own `--glob` is of no use for this, since it overrides ignore files.
 */
export async function globFilter(glob: string, root: string, cwd: string): Promise<(path: string) => boolean> {
  const { default: picomatch } = await import('picomatch');
  const isNegated = glob.startsWith('!');
  // Brackets are common in the names of folders, and picomatch would read them as a group.
  const pattern = glob.slice(isNegated ? 1 : 0).replace(/(?<!\\)[()]/g, '\\$&');
  const matches = picomatch(pattern, { dot: true, basename: !pattern.includes('/') });
  return (path) => {
    const absolute = resolve(cwd, path);
    return isNegated !== (matches(path) || matches(absolute) || matches(absolute.slice(root.length + 1)));
  };
}

/** Spares ripgrep the files that a glob's extension rules out. Unlike a glob, a type leaves ignore files in force. */
export function extensionFlags(glob: string): string[] {
  const name = /^(?:[^!{]*\/)?(\*\.(?:[\w.]+|\{\w+(?:,\w+)*\}))$/.exec(glob)?.[1];
  return name ? [`--type-add=wanted:${name}`, '--type=wanted'] : [];
}

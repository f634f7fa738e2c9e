import { stat } from 'node:fs/promises';
import { relative } from 'node:path';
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

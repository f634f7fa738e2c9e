import { stat } from 'node:fs/promises';
import { relative } from 'node:path';
import type { ProgramEnd } from '../../domain/process-scope.ts';
import { foldersFromRepositoryRoot } from '../../node/paths.ts';
import type { FileContext } from '../file-tool.ts';
import { assertRegular } from '../files/regular-file.ts';

const SEARCH_TIMEOUT_MS = 60_000;
/** Sorted, so that the same search gives the same result and can be paged. NUL ends a path. */
const COMMON_FLAGS = ['--no-config', '--hidden', '--glob=!.git', '--sort=path', '--null'];

interface Search {
  /** The absolute path of a file or folder. */
  root: string;
  flags: string[];
  separator: '\n' | '\0';
}

/** Streams ripgrep's records to `take`, until that returns false. Paths below the working folder are relative. */
export async function ripgrep(
  { root, flags, separator }: Search,
  { cwd, readRecords, signal }: FileContext,
  take: (record: string) => boolean,
): Promise<ProgramEnd> {
  const stats = await stat(root);
  if (!stats.isDirectory()) assertRegular(root, stats);
  const { rgPath } = await import('@vscode/ripgrep');
  // Inside a repository this flag would also apply the ignore files above its root.
  const ignoreFlags = foldersFromRepositoryRoot(root) ? [] : ['--no-require-git'];
  const fromCwd = relative(cwd, root);
  const target = fromCwd.startsWith('..') ? root : `./${fromCwd}`;
  const args = [...COMMON_FLAGS, ...ignoreFlags, ...flags, '--', target];
  const launch = { program: rgPath, args, cwd, signal, timeoutMs: SEARCH_TIMEOUT_MS };
  const end = await readRecords(launch, separator, (record) => take(record.replace(/^\.\//, '')));
  signal.throwIfAborted();
  return end;
}

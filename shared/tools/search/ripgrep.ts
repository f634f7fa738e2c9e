import { join, relative } from 'node:path';
import type { ProgramEnd } from '../../domain/process-scope.ts';
import { foldersFromRepositoryRoot } from '../../node/paths.ts';
import type { FileContext } from '../file-tool.ts';
import { holdFolder, pathOfOpen, realPathOf, statReal } from '../files/real-path.ts';
import { withRegularFile } from '../files/regular-file.ts';
import { rechecking, withoutSwappedNames } from './recheck.ts';

const SEARCH_TIMEOUT_MS = 60_000;
/** Sorted, so that the same search gives the same result and can be paged. NUL ends a path. */
const COMMON_FLAGS = ['--no-config', '--hidden', '--glob=!.git', '--sort=path', '--null'];
/** A line break in a name would let one file's lines pass for another's. */
const SKIP_BROKEN_NAMES = '--glob=!*\n*';

interface Search {
  /** The absolute path of a file or folder, as the call names it. */
  root: string;
  flags: string[];
  separator: '\n' | '\0';
}

type Take = (record: string) => boolean;

/** Streams ripgrep's records to `take`, until that returns false. Paths below the working folder are relative. */
export async function ripgrep(search: Search, context: FileContext, take: Take): Promise<ProgramEnd> {
  const { root, separator } = search;
  const { readRecords, signal } = context;
  const real = realPathOf(context, root);
  const { rgPath: program } = await import('@vscode/ripgrep');
  // Inside a repository this flag would also apply the ignore files above its root.
  const ignoreFlags = foldersFromRepositoryRoot(real) ? [] : ['--no-require-git'];
  const flags = [...COMMON_FLAGS, ...ignoreFlags, ...search.flags];
  const fromCwd = relative(context.cwd, root);
  const shown = fromCwd.startsWith('..') ? root : fromCwd;

  async function run(cwd: string, args: string[], take: Take): Promise<ProgramEnd> {
    const end = await readRecords({ program, args, cwd, signal, timeoutMs: SEARCH_TIMEOUT_MS }, separator, take);
    signal.throwIfAborted();
    return end;
  }
  const renaming = (from: string, to: string) => (record: string) =>
    take(record.startsWith(from) ? to + record.slice(from.length) : record);

  if (!statReal(real).isDirectory()) {
    return withRegularFile(real, (fd) => {
      const path = pathOfOpen(fd, real);
      return run('/', [...flags, '--', path], renaming(path, shown));
    });
  }
  const folder = holdFolder(real);
  try {
    const takeBelow = renaming('./', shown && join(shown, '/'));
    // Names are no secret, and where nothing was judged any file may be read.
    if (flags.includes('--files') || !context.judged) return await run(folder.path, [...flags, './'], takeBelow);
    const takeChecked = rechecking({ real, held: folder.path, program, flags, separator }, takeBelow);
    const startedAt = Date.now();
    const end = await run(folder.path, [...flags, SKIP_BROKEN_NAMES, './'], takeChecked);
    return { ...end, stderr: withoutSwappedNames(end.stderr, folder.path, startedAt) };
  } finally {
    folder.release();
  }
}

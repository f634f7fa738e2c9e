// ripgrep looks at a name first and opens it afterwards, so a link swapped in between leads it out of its folder.
// A swap changes the ctime of both the entry and the folder that holds it, and no command can set that back.
import { closeSync, lstatSync } from 'node:fs';
import { join } from 'node:path';
import { mayBeSince } from '../../node/file-version.ts';
import { openRegular } from '../files/regular-file.ts';

const AGAIN_TIMEOUT_MS = 5000;
const AGAIN_MAX_BYTES = 16 * 2 ** 20;
const STDIN = '<stdin>';

interface Search {
  /** The folder in which ripgrep runs: its real path, and the path by which it is held. */
  real: string;
  held: string;
  program: string;
  flags: string[];
  separator: string;
}

/**
 * Call it before the search starts. Passes records on to `take`, except those of a file that may have been reached
 * through a link. That file is opened safely, and searched again.
 */
export function rechecking(search: Search, take: (record: string) => boolean): (record: string) => boolean {
  const startedAt = Date.now();
  let last = { file: '', isSound: true };
  return (record) => {
    if (!record.startsWith('./')) return take(record);
    const [file = ''] = record.split('\0', 1);
    if (file === last.file) return !last.isSound || take(record);
    last = { file, isSound: !mayBeSwapped(search.held, file, startedAt) };
    return last.isSound ? take(record) : searchAgain(search, file).every((fresh) => take(fresh));
  };
}

/** ripgrep names each file that it could not open, and may have found that name through a link. */
export const withoutSwappedNames = (stderr: string, held: string, startedAt: number): string =>
  stderr.replace(/^rg: (\.\/.*): .*$/gm, (line, file: string) =>
    mayBeSwapped(held, file, startedAt) ? 'A file changed during the search.' : line,
  );

/** From the file upwards, so that a swap which misleads one look shows in a later one. */
function mayBeSwapped(held: string, file: string, since: number): boolean {
  let isBelowChanged = false;
  for (const names = file.split('/'); names.length > 0; names.pop()) {
    const isChanged = hasChanged(`${held}/${names.join('/')}`, since);
    if (isChanged && isBelowChanged) return true;
    isBelowChanged = isChanged;
  }
  return false;
}

function hasChanged(path: string, since: number): boolean {
  try {
    const stats = lstatSync(path);
    return stats.isSymbolicLink() || mayBeSince(stats.ctimeMs, since);
  } catch {
    return true;
  }
}

/** Synchronous, so that its records keep their place among the others. */
function searchAgain({ real, program, flags, separator }: Search, file: string): string[] {
  let fd: number;
  try {
    ({ fd } = openRegular(join(real, file)));
  } catch {
    return [];
  }
  const { stdout } = process.getBuiltinModule('node:child_process').spawnSync(program, [...flags, '-'], {
    cwd: '/',
    env: {},
    stdio: [fd, 'pipe', 'ignore'],
    encoding: 'utf8',
    timeout: AGAIN_TIMEOUT_MS,
    maxBuffer: AGAIN_MAX_BYTES,
  });
  closeSync(fd);
  const records = (stdout ?? '').split(separator).slice(0, -1);
  return records.map((record) => (record.startsWith(STDIN) ? file + record.slice(STDIN.length) : record));
}

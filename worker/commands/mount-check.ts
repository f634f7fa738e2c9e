// Whether a sandbox that was built a while ago still is what its arguments would build now.
import { statSync } from 'node:fs';
import { readProcFile } from '../../shared/node/processes/proc.ts';

/** Bubblewrap's options that mount something, with how many paths each takes. The last is the mount point. */
const MOUNTS = new Map([
  ['--bind', 2],
  ['--ro-bind', 2],
  ['--dev-bind', 2],
  ['--tmpfs', 1],
]);

const mountsIn = (args: string[]): string[][] =>
  args.flatMap((word, at) => {
    const count = MOUNTS.get(word);
    return count ? [args.slice(at + 1, at + 1 + count)] : [];
  });

/**
 * Changes when a path that they name leads to another file, or the machine's own mounts change. While a file is mounted
 * or is a mount point, no other can get its number.
 */
export function stampOfMounts(args: string[]): string {
  const paths = new Set([...mountsIn(args).flat(), args[args.lastIndexOf('--chdir') + 1] ?? '']);
  return [...paths].map(identityOf).join() + readProcFile('self/mountinfo');
}

function identityOf(path: string): string {
  try {
    const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
    return `${stats?.dev}:${stats?.ino}`;
  } catch {
    return '';
  }
}

/**
 * Whether the sandbox of this bubblewrap has a mount at each place. Linux drops one whose mount point is deleted or
 * replaced from outside, as `git config` replaces its file, and the next file there may well get the same number.
 */
export function isStillMounted(pid: number, args: string[]): boolean {
  const first = Number.parseInt(readProcFile(`${pid}/task/${pid}/children`) ?? '', 10);
  const lines = (readProcFile(`${first}/mountinfo`) ?? '').split('\n');
  const points = new Set(lines.map((line) => unescaped(line.split(' ', 5)[4] ?? '')));
  return mountsIn(args).every((paths) => points.has(paths.at(-1) ?? ''));
}

const unescaped = (path: string): string =>
  path.replace(/\\([0-7]{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8)));

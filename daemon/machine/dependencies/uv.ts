// uv notes the times of a project's build files when it installs the project, and builds it again once they differ. In a new
// worktree they all do, and the build would need the network. Paths are byte strings.
import { type BigIntStats, closeSync, constants, fstatSync, lstatSync, openSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import { isInside } from '../../../shared/node/paths.ts';
import { native, toBytes } from '../checkpoints/edits.ts';
import type { Relocation } from './relocate.ts';

const BUILD_FILES = ['pyproject.toml', 'setup.py', 'setup.cfg'];
const MAX_FILE_BYTES = 256 * 1024;
const BILLION = 1_000_000_000n;

export const isUvRecord = (path: string): boolean => path.endsWith('.dist-info/uv_cache.json');

/** The record at `at`, for the worktree. It stays as it is unless it is up to date, and the build files are the same. */
export function uvRecordFor({ from, to }: Relocation, at: string, text: string): string {
  try {
    const { url } = JSON.parse(smallText(posix.join(posix.dirname(at), 'direct_url.json')) ?? '');
    const theirs = toBytes(fileURLToPath(url));
    const ours = posix.join(to, posix.relative(from, theirs));
    const isSame = (name: string) => smallText(`${theirs}/${name}`) === smallText(`${ours}/${name}`);
    if (!isInside(from, theirs) || !BUILD_FILES.every(isSame)) return text;
    const record = JSON.parse(text);
    const [before, after] = [timesIn(theirs), timesIn(ours)];
    if (!isDeepStrictEqual(record.timestamp, before.timestamp)) return text;
    const hasFolders = isDeepStrictEqual(record.directories, before.directories);
    return JSON.stringify({ ...record, ...(hasFolders ? after : { timestamp: after.timestamp }) });
  } catch {
    // Then uv builds.
    return text;
  }
}

function timesIn(project: string) {
  const statsOf = (name: string): BigIntStats | undefined =>
    lstatSync(native(`${project}/${name}`), { bigint: true, throwIfNoEntry: false });
  const changedAt = BUILD_FILES.map((name) => statsOf(name)?.ctimeNs ?? 0n).reduce((a, b) => (a > b ? a : b));
  const source = statsOf('src');
  return { timestamp: timeOf(changedAt), directories: { src: source ? timeOf(source.birthtimeNs) : null } };
}

const timeOf = (nanoseconds: bigint) => ({
  secs_since_epoch: Number(nanoseconds / BILLION),
  nanos_since_epoch: Number(nanoseconds % BILLION),
});

/** Undefined if it is missing. It throws for anything but a small, regular file. */
function smallText(path: string): string | undefined {
  if (!lstatSync(native(path), { throwIfNoEntry: false })) return undefined;
  const fd = openSync(native(path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const stats = fstatSync(fd);
    if (!stats.isFile() || stats.size > MAX_FILE_BYTES) throw new Error(`${path} is no small file`);
    return readFileSync(fd, 'latin1');
  } finally {
    closeSync(fd);
  }
}

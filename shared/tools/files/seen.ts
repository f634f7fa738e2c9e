import { closeSync, fstatSync, readFileSync } from 'node:fs';
import type { SeenFile } from '../../domain/workspace.ts';
import { isHashed, stampOf, versionOf } from '../../node/file-version.ts';
import { openRegular } from './regular-file.ts';

/** The file's current version, for the conflict check. `written` saves reading it. Undefined if it cannot be read. */
export function seenNow(real: string, written?: Buffer): SeenFile | undefined {
  const at = Date.now();
  let fd: number | undefined;
  try {
    ({ fd } = openRegular(real));
    const stats = fstatSync(fd, { bigint: true });
    const bytes = written ?? (isHashed(Number(stats.size)) ? readFileSync(fd) : undefined);
    return { path: real, version: versionOf(bytes, stampOf(stats)), at };
  } catch {
    return undefined;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

import { constants, readFileSync, statSync } from 'node:fs';
import type { SeenFile } from '../../domain/workspace.ts';
import { isHashed, stampOf, versionOf } from '../../node/file-version.ts';
import { followLinks } from '../../node/paths.ts';

/** The file's current version, for the conflict check. `written` saves reading it. Undefined if it cannot be read. */
export function seenNow(path: string, written?: Buffer): SeenFile | undefined {
  const at = Date.now();
  try {
    const real = followLinks(path);
    const stats = statSync(real, { bigint: true });
    if (!stats.isFile()) return undefined;
    // Without blocking, in case a pipe has just taken its place.
    const bytes =
      written ??
      (isHashed(Number(stats.size))
        ? readFileSync(real, { flag: (constants.O_RDONLY | constants.O_NONBLOCK) as never })
        : undefined);
    return { path: real, version: versionOf(bytes, stampOf(stats)), at };
  } catch {
    return undefined;
  }
}

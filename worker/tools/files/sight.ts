import { statSync } from 'node:fs';
import type { Sighting } from '../../../shared/domain/workspace.ts';
import { stampOf, stateOf, versionOf } from '../../../shared/node/file-version.ts';
import { followLinks } from '../../../shared/node/follow-links.ts';

/** The file as it is now, or as `written` has just left it. Undefined if it is not there to be seen. */
export async function sight(path: string, written?: Buffer): Promise<Sighting | undefined> {
  const at = Date.now();
  try {
    const real = followLinks(path);
    const version = written
      ? await versionOf(written, stampOf(statSync(real, { bigint: true })))
      : (await stateOf(real))?.version;
    return version === undefined ? undefined : { path: real, version, at };
  } catch {
    return undefined;
  }
}

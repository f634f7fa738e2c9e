import { lstat, mkdir, rm } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';

/** Clears the way for a new file in a folder of agentd's own, where an earlier turn may have saved others. */
export async function makeWayFor(folder: string, path: string): Promise<void> {
  let at = folder;
  for (const name of relative(folder, path).split('/')) {
    at = join(at, name);
    const found = await lstat(at).catch(() => undefined);
    if (found && (at === path || !found.isDirectory())) await rm(at, { recursive: true });
  }
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
}

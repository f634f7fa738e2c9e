import fs from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { errnoOf } from '../domain/errors.ts';

/** Like realpath, for a file or a link's target that does not exist yet. */
export function followLinks(path: string): string {
  try {
    return fs.realpathSync.native(path);
  } catch (error) {
    if (errnoOf(error) !== 'ENOENT') throw error;
  }
  const folder = followLinks(dirname(path));
  const entry = join(folder, basename(path));
  const isLink = fs.lstatSync(entry, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink ? followLinks(resolve(folder, fs.readlinkSync(entry))) : entry;
}

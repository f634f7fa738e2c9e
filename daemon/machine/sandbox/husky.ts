import { cp, mkdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { isInside, resolved } from '../../../shared/node/paths.ts';
import { sha256 } from '../../../shared/node/secrets.ts';
import { look } from '../../config/git-files.ts';
import type { Replacement } from './mounts.ts';

/**
 * Up to version 8, husky's hook folder is `.husky` itself, and `npm install` fails unless it can write `.husky/_`. So
 * commands get a copy of that folder, which is kept in `scratch`. Later versions give up by themselves.
 */
export async function huskyCopies(guarded: string[], workspace: string, scratch: string): Promise<Replacement[]> {
  const isOld = (path: string) => basename(path) === '.husky' && !guarded.includes(join(path, '_')) && look(path);
  const copies: Replacement[] = [];
  for (const path of guarded.filter(isOld).map((folder) => join(folder, '_'))) {
    if (!isInside(workspace, path) || resolved(path) !== path) continue;
    await mkdir(path).catch(() => {});
    if (!look(path)?.isDirectory()) continue;
    const source = join(scratch, `husky-${sha256(path).slice(0, 16)}`);
    if (await mkdir(source, { recursive: true })) await cp(path, source, { recursive: true }).catch(() => {});
    copies.push({ path, source });
  }
  return copies;
}

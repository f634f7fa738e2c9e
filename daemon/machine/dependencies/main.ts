// A process that prepares a worktree's dependencies beside it. It reads a list of tasks, and prints what it made for each.
import { existsSync, lstatSync, mkdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { errnoOf, messageOf } from '../../../shared/domain/errors.ts';
import { holdFolder } from '../../../shared/tools/files/real-path.ts';
import { native, toBytes } from '../checkpoints/edits.ts';
import { copy, copyChanged, type Item, isSmall } from './copy.ts';
import { placesOf } from '../dependency-plan.ts';
import { Relocation } from './relocate.ts';

export interface Task {
  root: string;
  index: number;
  path: string;
  /** The root of the checkout that the dependencies come from. */
  source: string;
  /** `flatten` copies the overlay that this process sees in the worktree. `layer` copies too, if that is as cheap. */
  action: 'layer' | 'copy' | 'flatten';
}

export type Made = 'upper' | 'draft' | 'nothing';

function perform({ root, index, path, source, action }: Task): Made {
  const { upper, draft } = placesOf(root, index);
  const folder = holdIfThere(dirname(join(action === 'flatten' ? root : source, path)));
  const at = folder && toBytes(`${folder.path}/${basename(path)}`);
  try {
    const type = at && lstatSync(native(at), { throwIfNoEntry: false });
    if (!type || !(type.isDirectory() || type.isFile())) return 'nothing';
    const top = { at, path: toBytes(path), type };
    const relocation = new Relocation(toBytes(source), toBytes(root));
    // In a user namespace, an overlay cannot change what belongs to another user or group.
    const isOwn = process.getuid?.() === 0 || (type.uid === process.getuid?.() && type.gid === process.getgid?.());
    if (action === 'layer' && type.isDirectory() && isOwn && !isSmall(top)) {
      mkdirSync(upper);
      copyChanged(top, toBytes(upper), relocation);
      return 'upper';
    }
    const inUpper = (item: Item) => toBytes(upper) + item.path.slice(top.path.length);
    copy(top, toBytes(draft), relocation, (item) => action === 'flatten' && makesRepository(item.at, inUpper(item)));
    return existsSync(draft) ? 'draft' : 'nothing';
  } finally {
    folder?.release();
  }
}

function holdIfThere(folder: string) {
  try {
    return holdFolder(folder);
  } catch (error) {
    // A link on the way gives an error with no code.
    if (['ENOENT', 'ENOTDIR', 'ELOOP', 'EACCES', undefined].includes(errnoOf(error))) return undefined;
    throw error;
  }
}

/** Git would obey a repository that a sandboxed command has made or changed, and no watch has seen inside the overlay. */
function makesRepository(at: string, inUpper: string): boolean {
  const has = (path: string) => lstatSync(native(path), { throwIfNoEntry: false }) !== undefined;
  if (basename(at) === '.git') return has(inUpper);
  const isBare = basename(at) === 'HEAD' && ['objects', 'commondir'].some((name) => has(`${dirname(at)}/${name}`));
  return isBare && has(dirname(inUpper));
}

try {
  const tasks: Task[] = JSON.parse(readFileSync(0, 'utf8'));
  console.log(JSON.stringify(tasks.map(perform)));
} catch (error) {
  console.error(errnoOf(error) === 'ENOSPC' ? 'the disk is full' : messageOf(error));
  process.exitCode = 1;
}

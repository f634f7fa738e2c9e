// Prepares dependencies beside a worktree, from where they can be moved or mounted into it.
import { existsSync, lstatSync, mkdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { errnoOf } from '../../../shared/domain/errors.ts';
import { holdFolder } from '../../../shared/tools/files/real-path.ts';
import { native, toBytes } from '../checkpoints/edits.ts';
import { placesOf } from '../dependency-plan.ts';
import { Copier, type Item } from './copier.ts';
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

/** One of the places of `placesOf`, or why there is none. */
export type Made = 'upper' | 'draft' | 'no source' | 'no overlay';

/** `breathe` is awaited at each step. */
export async function performAll(tasks: Task[], breathe: () => Promise<void>): Promise<Made[]> {
  const made: Made[] = [];
  for (const task of tasks) {
    const { root, source, path, action } = task;
    const folder = holdIfThere(dirname(join(action === 'flatten' ? root : source, path)));
    const copier = new Copier(new Relocation(toBytes(source), toBytes(root)), breathe);
    const at = folder && toBytes(`${folder.path}/${basename(path)}`);
    made.push(at ? await perform(task, at, copier).finally(() => folder.release()) : 'no source');
  }
  return made;
}

async function perform({ root, index, path, action }: Task, at: string, copier: Copier): Promise<Made> {
  const { upper, draft } = placesOf(root, index);
  const type = lstatSync(native(at), { throwIfNoEntry: false });
  if (!type || !(type.isDirectory() || type.isFile())) return 'no source';
  const top = { at, path: toBytes(path), type };
  if (action === 'layer' && !(await copier.isSmall(top))) {
    // In a user namespace, an overlay cannot change what belongs to another user or group.
    const isOwn = process.getuid?.() === 0 || (type.uid === process.getuid?.() && type.gid === process.getgid?.());
    if (!type.isDirectory() || !isOwn) return 'no overlay';
    mkdirSync(upper);
    await copier.copyChanged(top, toBytes(upper));
    return 'upper';
  }
  const inUpper = (item: Item) => toBytes(upper) + item.path.slice(top.path.length);
  await copier.copy(top, toBytes(draft), (item) => action === 'flatten' && makesRepository(item.at, inUpper(item)));
  return existsSync(draft) ? 'draft' : 'no source';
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

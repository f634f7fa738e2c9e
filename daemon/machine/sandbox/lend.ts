// Lets a project's cache offer what the user's holds. A link leads to a read-only place, so nothing goes back through it.
import {
  closeSync,
  constants,
  type Dirent,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readlinkSync,
  statSync,
  symlinkSync,
  unlinkSync,
} from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { setImmediate } from 'node:timers/promises';
import picomatch from 'picomatch';

/** Globs, in which a final slash stands for a folder. */
export interface Loan {
  links?: string[];
  /** Files that the tool rewrites. */
  copies?: string[];
  /** In a folder that has a file of this name, and below it, what would be linked is copied. */
  copiesBeside?: string;
}

interface Places {
  /** The user's cache. */
  from: string;
  /** Where commands see that. */
  seenAt: string;
  /** The project's cache. Commands cannot change the folders above it. */
  to: string;
}

const AS_FOLDER = constants.O_RDONLY | constants.O_DIRECTORY | constants.O_NOFOLLOW;
/** Calls that wait cost several times as much, so the walk blocks, and lets other work in this often. */
const SLICE_MS = 2;

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** Adds what is new and drops the links to what has gone. What cannot be lent is left out, for the tool to fetch. */
export async function lend({ from, seenAt, to }: Places, { links = [], copies = [], copiesBeside }: Loan) {
  const globs = [...links, ...copies];
  if (globs.length === 0 || [from, to].every((folder) => entriesOf(folder).length === 0)) return;
  const isLinkedFolder = picomatch(links.flatMap((glob) => (glob.endsWith('/') ? [glob.slice(0, -1)] : [])));
  const isLinked = picomatch(links.filter((glob) => !glob.endsWith('/')));
  const isCopied = picomatch(copies);
  const isEntered = picomatch(globs.flatMap(foldersAbove));
  let sliceEnd = 0;

  /** `inner` is empty, or ends with a slash. */
  async function visit(inner: string, folder: string, mustCopy: boolean): Promise<void> {
    const descriptor = openSync(folder, AS_FOLDER);
    // A command may swap the folder for a link at any moment. This path stays with the one that was opened.
    const held = `/proc/self/fd/${descriptor}`;
    const byName = (at: string) => new Map(entriesOf(at).map((entry) => [entry.name, entry]));
    const [offered, present] = [byName(`${from}/${inner}`), byName(held)];
    const copiesAll = mustCopy || (copiesBeside !== undefined && offered.has(copiesBeside));

    function update(name: string): Promise<void> | void {
      const [theirs, ours] = [offered.get(name), present.get(name)];
      const path = inner + name;
      const [source, link, target] = [`${from}/${path}`, `${seenAt}/${path}`, `${held}/${name}`];
      if (!theirs) {
        if (ours?.isDirectory() && isEntered(path)) return visit(`${path}/`, target, false);
        if (ours?.isSymbolicLink() && readlinkSync(target) === link) unlinkSync(target);
        return;
      }
      if (ours?.isSymbolicLink() && !copiesAll) return;
      if (theirs.isFile() && (isCopied(path) || (copiesAll && isLinked(path)))) return copyIfNewer(source, target);
      const isFolder = (theirs.isSymbolicLink() ? statSync(source) : theirs).isDirectory();
      if (isFolder ? isLinkedFolder(path) : isLinked(path)) return ours ? undefined : symlinkSync(link, target);
      if (!isFolder || !isEntered(path)) return;
      if (!ours) mkdirSync(target);
      return visit(`${path}/`, target, copiesAll);
    }

    for (const name of new Set([...offered.keys(), ...present.keys()])) {
      try {
        await update(name);
      } catch {
        // It is unreadable, or a command has changed it meanwhile.
      }
      if (performance.now() < sliceEnd) continue;
      await setImmediate();
      sliceEnd = performance.now() + SLICE_MS;
    }
    closeSync(descriptor);
  }

  await visit('', to, false).catch(() => {});
}

function foldersAbove(glob: string): string[] {
  const names = glob.replace(/\/$/, '').split('/');
  const folders = names.at(-1) === '**' ? names : names.slice(0, -1);
  return folders.map((_, index) => folders.slice(0, index + 1).join('/'));
}

async function copyIfNewer(source: string, target: string): Promise<void> {
  const ours = lstatSync(target, { throwIfNoEntry: false });
  if (ours?.isFile() && ours.mtimeMs >= statSync(source).mtimeMs) return;
  if (ours) unlinkSync(target);
  await copyFile(source, target, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
}

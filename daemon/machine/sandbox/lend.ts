// Lets a project's cache offer what the user's holds. A link leads to a read-only place, so nothing goes back through it.
import { constants, type Dirent } from 'node:fs';
import { copyFile, lstat, mkdir, open, readdir, readlink, stat, symlink, unlink } from 'node:fs/promises';
import { join } from 'node:path';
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

const entriesOf = (folder: string): Promise<Dirent[]> => readdir(folder, { withFileTypes: true }).catch(() => []);

/** Adds what is new and drops the links to what has gone. What cannot be lent is left out, for the tool to fetch. */
export async function lend({ from, seenAt, to }: Places, { links = [], copies = [], copiesBeside }: Loan) {
  const globs = [...links, ...copies];
  const isLinkedFolder = picomatch(links.flatMap((glob) => (glob.endsWith('/') ? [glob.slice(0, -1)] : [])));
  const isLinked = picomatch(links.filter((glob) => !glob.endsWith('/')));
  const isCopied = picomatch(copies);
  const isEntered = picomatch(globs.flatMap(foldersAbove));

  async function visit(inner: string, folder: string, mustCopy: boolean): Promise<void> {
    const handle = await open(folder, AS_FOLDER);
    // A command may swap the folder for a link at any moment. This path stays with the one that was opened.
    const held = `/proc/self/fd/${handle.fd}`;
    try {
      const [offered, present] = await Promise.all([entriesOf(join(from, inner)), entriesOf(held)]);
      const own = new Map(present.map((entry) => [entry.name, entry]));
      const names = new Set(offered.map(({ name }) => name));
      const copiesAll = mustCopy || (copiesBeside !== undefined && names.has(copiesBeside));

      async function take(entry: Dirent): Promise<void> {
        const [path, target, had] = [join(inner, entry.name), join(held, entry.name), own.get(entry.name)];
        const isFolder = (entry.isSymbolicLink() ? await stat(join(from, path)) : entry).isDirectory();
        if (entry.isFile() && (isCopied(path) || (copiesAll && isLinked(path)))) {
          await copyIfNewer(join(from, path), target, had);
        } else if (isFolder ? isLinkedFolder(path) : isLinked(path)) {
          if (!had) await symlink(join(seenAt, path), target);
        } else if (isFolder && isEntered(path)) {
          if (!had) await mkdir(target);
          await visit(path, target, copiesAll);
        }
      }

      async function dropIfGone(entry: Dirent): Promise<void> {
        const [path, target] = [join(inner, entry.name), join(held, entry.name)];
        if (entry.isDirectory() && isEntered(path)) await visit(path, target, false);
        else if (entry.isSymbolicLink() && (await readlink(target)) === join(seenAt, path)) await unlink(target);
      }

      for (const entry of offered) await take(entry).catch(() => {});
      for (const entry of present) if (!names.has(entry.name)) await dropIfGone(entry).catch(() => {});
    } finally {
      await handle.close();
    }
  }

  if (globs.length > 0) await visit('', to, false).catch(() => {});
}

function foldersAbove(glob: string): string[] {
  const names = glob.replace(/\/$/, '').split('/');
  const folders = names.at(-1) === '**' ? names : names.slice(0, -1);
  return folders.map((_, index) => folders.slice(0, index + 1).join('/'));
}

async function copyIfNewer(source: string, target: string, had: Dirent | undefined): Promise<void> {
  if (had) {
    const [theirs, ours] = await Promise.all([stat(source), lstat(target)]);
    if (ours.isFile() && ours.mtimeMs >= theirs.mtimeMs) return;
    await unlink(target);
  }
  await copyFile(source, target, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
}

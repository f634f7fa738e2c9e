import { realpath, stat } from 'node:fs/promises';
import { dirname, resolve, sep } from 'node:path';
import { isInside } from '../../../shared/node/paths.ts';
import { TMP } from '../../config/paths.ts';

/** How a command sees a path. For the same path a later view in this list wins. For nested paths the deeper wins. */
const VIEWS = ['shown', 'writable', 'readOnly', 'hidden'] as const;
type View = (typeof VIEWS)[number];

/**
 * `shown` brings back, read-only, what lies in a hidden folder or /tmp. `readOnly` takes from what is writable.
 * Paths that do not exist are left out.
 */
export interface Layout extends Record<View, string[]> {
  /** The real folder that stands in for /tmp. */
  temporary: string;
  cwd: string;
}

interface Mount {
  view: View;
  path: string;
  /** As it was named, before links were followed. */
  named: string;
  isFolder: boolean;
}

const emptyFolder = (path: string): Mount => ({ view: 'hidden', path, named: path, isFolder: true });

async function arrange(layout: Layout): Promise<{ mounts: Mount[]; links: Mount[] }> {
  const found = await Promise.all(VIEWS.flatMap((view) => [...new Set(layout[view])].map((at) => find(view, at))));
  const asked = found.flat().toSorted((a, b) => a.path.split(sep).length - b.path.split(sep).length);
  const mounts: Mount[] = [];
  const viewAt = (path: string) =>
    mounts.findLast((mount) => isInside(mount.path, path))?.view ?? (isInside(TMP, path) ? 'tmp' : 'shown');
  // Mount points and links go on a file system of their own, since a command could swap those in /tmp for links.
  const makeRoom = (path: string) => {
    if (viewAt(path) === 'tmp' && depthInTmp(path) > 1) mounts.push(emptyFolder(path.split(sep, 3).join(sep)));
  };
  for (const mount of asked) {
    if (!changes(mount.view, viewAt(mount.path))) continue;
    makeRoom(mount.path);
    mounts.push(mount);
  }
  const links = asked.filter(({ view, named, path }) => {
    if (view === 'hidden' || view === 'readOnly' || named === path) return false;
    makeRoom(named);
    return viewAt(named) === 'hidden';
  });
  return { mounts, links };
}

/** Whether a command finds this path in the folder that stands in for /tmp. */
export async function isTemporary(layout: Layout, path: string): Promise<boolean> {
  const { mounts } = await arrange(layout);
  return isInside(TMP, path) && !mounts.some((mount) => isInside(mount.path, path));
}

/** The arguments of bubblewrap that lay this over a read-only system. */
export async function mountArguments(layout: Layout): Promise<string[]> {
  const { mounts, links } = await arrange(layout);
  return [
    ...pinsOf(mounts, layout.cwd).map((path) => ['--ro-bind', path, path]),
    ['--bind', layout.temporary, TMP, '--setenv', 'TMPDIR', TMP],
    ...mounts.flatMap(argumentsOf),
    ...outermost(links, mounts).flatMap(({ path, named }) => ['--symlink', path, named]),
    ...mounts.flatMap(({ view, path, isFolder }) => (view === 'hidden' && isFolder ? ['--remount-ro', path] : [])),
    ['--chdir', layout.cwd],
  ].flat();
}

async function find(view: View, named: string): Promise<Mount[]> {
  try {
    const path = await realpath(named);
    // All of the system would cover the sandbox's own /proc and /dev.
    return path === sep ? [] : [{ view, path, named: resolve(named), isFolder: (await stat(path)).isDirectory() }];
  } catch {
    return [];
  }
}

function changes(view: View, around: View | 'tmp'): boolean {
  const isAbsent = around === 'hidden' || around === 'tmp';
  if (view === 'shown') return isAbsent;
  if (view === 'hidden') return !isAbsent;
  return view === 'readOnly' ? around === 'writable' : around !== 'writable';
}

const depthInTmp = (path: string): number => path.split(sep).length - 2;

/** A link cannot be made inside another, or where a mount needs a folder. */
const outermost = (links: Mount[], mounts: Mount[]): Mount[] =>
  links.filter(
    (link, index) =>
      !links.some(({ named }, other) => isInside(named, link.named) && (named !== link.named || other < index)) &&
      !mounts.some(({ path }) => isInside(link.named, path)),
  );

function argumentsOf({ view, path, isFolder }: Mount): string[] {
  if (view === 'hidden') return isFolder ? ['--tmpfs', path] : ['--dev-bind', '/dev/null', path];
  return [view === 'writable' ? '--bind' : '--ro-bind', path, path];
}

/**
 * Writable folders above what is guarded, such as `.git`: renamed, they could be replaced. A mount point cannot be
 * renamed, even once it is covered. These are mounted first and so covered, which lets files still move in and out.
 */
function pinsOf(mounts: Mount[], cwd: string): string[] {
  const writable = mounts.filter(({ view }) => view === 'writable');
  const pins = new Set<string>();
  for (const start of [cwd, ...mounts.map(({ path }) => dirname(path))]) {
    for (let at = start; writable.some(({ path }) => path !== at && isInside(path, at)); at = dirname(at)) pins.add(at);
  }
  return [...pins];
}

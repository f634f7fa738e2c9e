import { realpathSync, statSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { isInside } from '../../../shared/node/paths.ts';
import { TMP } from '../../config/paths.ts';

/** How a command sees a path. For the same path a later view in this list wins. For nested paths the deeper wins. */
const VIEWS = ['shown', 'writable', 'readOnly', 'hidden'] as const;
type View = (typeof VIEWS)[number];

/** A folder or file that commands find in the place of another. These are real paths that no command can change. */
export interface Replacement {
  path: string;
  source: string;
  isReadOnly?: boolean;
  /** Where they find the other one instead, read-only. It must lie in a hidden folder. */
  movedTo?: string;
}

/**
 * `shown` brings back, read-only, what lies in a hidden folder or /tmp. `readOnly` takes from what is writable.
 * Paths that do not exist are left out.
 */
export interface Layout extends Record<View, string[]> {
  replaced: Replacement[];
  /** Those of `hidden` that cannot even be opened. If they looked empty, git would commit them so. */
  locked: string[];
  /** The real folder that stands in for /tmp. */
  temporary: string;
  /** An empty file, to cover hidden ones. Git would stop at a device in the place of a file that it tracks. */
  emptyFile: string;
  cwd: string;
}

interface Mount {
  view: View;
  path: string;
  /** As it was named, before links were followed. */
  named: string;
  kind: 'folder' | 'file' | 'other';
  /** What is mounted there, if not the path itself. */
  source?: string;
}

const emptyFolder = (path: string): Mount => ({ view: 'hidden', path, named: path, kind: 'folder' });

/** Every sandbox has a /tmp and a /dev of its own. */
const baseViewAt = (path: string) => (isInside(TMP, path) ? 'tmp' : isInside('/dev', path) ? 'dev' : 'shown');

function arrange(layout: Layout): { mounts: Mount[]; links: Mount[] } {
  const found = VIEWS.flatMap((view) => [...new Set(layout[view])].flatMap((at) => find(view, at)));
  const asked = layout.replaced
    .reduce(replace, found)
    .toSorted((a, b) => a.path.split(sep).length - b.path.split(sep).length);
  const mounts: Mount[] = [];
  const viewAt = (path: string) => mounts.findLast((mount) => isInside(mount.path, path))?.view ?? baseViewAt(path);
  // Mount points and links go on a file system of their own, since a command could swap those in /tmp for links.
  const makeRoom = (path: string) => {
    if (viewAt(path) === 'tmp' && depthInTmp(path) > 1) mounts.push(emptyFolder(path.split(sep, 3).join(sep)));
  };
  const writable = new Set(asked.flatMap(({ view, path }) => (view === 'writable' ? [path] : [])));
  for (const mount of asked) {
    if (mount.view === 'shown' && writable.has(mount.path)) continue;
    if (!mount.source && !changes(mount.view, viewAt(mount.path))) continue;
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

/** Nothing is mounted inside a replacement, where commands can put links. What was hidden there is hidden where it goes. */
function replace(mounts: Mount[], { path, source, movedTo, isReadOnly }: Replacement): Mount[] {
  const folder = (view: View, at: string, from: string): Mount => ({ ...emptyFolder(at), view, source: from });
  const others = mounts.flatMap((mount) => {
    if (!isInside(path, mount.path)) return [mount];
    return movedTo && mount.view === 'hidden' ? [{ ...mount, path: join(movedTo, relative(path, mount.path)) }] : [];
  });
  return [
    folder(isReadOnly ? 'readOnly' : 'writable', path, source),
    ...(movedTo ? [folder('shown', movedTo, path)] : []),
    ...others,
  ];
}

/** Whether a command finds this path in the folder that stands in for /tmp. */
export function isTemporary(layout: Layout, path: string): boolean {
  const { mounts } = arrange(layout);
  return isInside(TMP, path) && !mounts.some((mount) => isInside(mount.path, path));
}

/** The arguments of bubblewrap that lay this over a read-only system. */
export function mountArguments(layout: Layout): string[] {
  const { mounts, links } = arrange(layout);
  return [
    ...pinsOf(mounts, layout.cwd).map((path) => ['--ro-bind', path, path]),
    ['--bind', layout.temporary, TMP, '--setenv', 'TMPDIR', TMP],
    ...mounts.flatMap((mount) => argumentsOf(mount, layout)),
    ...outermost(links, mounts).flatMap(({ path, named }) => ['--symlink', path, named]),
    ...mounts.flatMap(({ view, path, kind }) => (view === 'hidden' && kind === 'folder' ? ['--remount-ro', path] : [])),
    ['--chdir', layout.cwd],
  ].flat();
}

/** The paths that such arguments hide or make read-only. */
export const coveredBy = (argv: string[]): string[] =>
  argv.flatMap(
    (word, place) => argv[place + ({ '--tmpfs': 1, '--ro-bind': 2, '--dev-bind': 2 }[word] ?? Infinity)] ?? [],
  );

/** Most of the paths are missing, and a call that waits and then throws costs many times as much. */
function find(view: View, named: string): Mount[] {
  try {
    const stats = statSync(named, { throwIfNoEntry: false });
    if (!stats) return [];
    const path = realpathSync.native(named);
    // All of the system would cover the sandbox's own /proc and /dev.
    if (path === sep) return [];
    return [
      { view, path, named: resolve(named), kind: stats.isDirectory() ? 'folder' : stats.isFile() ? 'file' : 'other' },
    ];
  } catch {
    return [];
  }
}

function changes(view: View, around: View | 'tmp' | 'dev'): boolean {
  const isAbsent = around === 'hidden' || around === 'tmp' || around === 'dev';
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

function argumentsOf({ view, path, named, kind, source = path }: Mount, { emptyFile, locked }: Layout): string[] {
  if (view !== 'hidden') return [view === 'writable' ? '--bind' : '--ro-bind', source, path];
  if (locked.includes(named))
    return kind === 'folder' ? ['--perms', '0000', '--tmpfs', path] : ['--ro-bind', '/dev/null', path];
  if (kind === 'folder') return ['--tmpfs', path];
  return kind === 'file' ? ['--ro-bind', emptyFile, path] : ['--dev-bind', '/dev/null', path];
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
  // Nothing can be renamed in a hidden folder, such as agentd's home, and what is mounted there need not exist outside.
  return [...pins].filter(
    (pin) => mounts.findLast(({ path }) => path !== pin && isInside(path, pin))?.view !== 'hidden',
  );
}

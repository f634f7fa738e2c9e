// A folder is stored as the list of its entries, so two checkpoints share every folder that has not changed.
import { posix } from 'node:path';
import { addTo } from '../../../shared/domain/groups.ts';
import { type Cache, newCache } from '../../../shared/node/cache.ts';
import { byPath, type Edit, type Entry, isFolder, isSame } from './edits.ts';
import type { Objects } from './objects.ts';

type Row = [name: string, kind: Entry['kind'], mode: number, id: string];
type Tree = ReadonlyMap<string, Readonly<Entry>>;

const MAX_REMEMBERED = 30_000;
/** An id is the hash of the content, so what has been read under it never changes. */
const read = new WeakMap<Objects, Cache<Tree>>();

export function putTree(objects: Objects, entries: Iterable<[string, Entry]>): string {
  const rows = [...entries].map(([name, { kind, mode, id }]): Row => [name, kind, mode, id]);
  return objects.putJson(rows.sort(([a], [b]) => (a < b ? -1 : 1)));
}

export function getTree(objects: Objects, id: string | null): Tree {
  if (!id) return new Map();
  const known = read.get(objects) ?? newCache<Tree>(MAX_REMEMBERED, ({ size }) => size + 1);
  let tree = known.get(id);
  if (tree) return tree;
  tree = new Map((objects.getJson(id) as Row[]).map(([name, kind, mode, id]) => [name, { kind, mode, id }]));
  read.set(objects, known.set(id, tree));
  return tree;
}

/** With null for `from`, every path of `to`. */
export function compareTrees(objects: Objects, from: string | null, to: string | null): Edit[] {
  const edits: Edit[] = [];
  const inside = (entry: Entry | null) => (entry?.kind === 'folder' ? entry.id : null);
  const alone = (entry: Entry | null) => (entry?.kind === 'folder' ? { ...entry, id: '' } : entry);

  function compare(old: string | null, now: string | null, prefix: string): void {
    if (old === now) return;
    const [olds, nows] = [getTree(objects, old), getTree(objects, now)];
    for (const name of new Set([...olds.keys(), ...nows.keys()])) {
      const [before = null, after = null] = [olds.get(name), nows.get(name)];
      if (!isSame(before, after))
        edits.push({
          path: prefix + name,
          before: after?.kind === 'omitted' ? before : alone(before),
          after: alone(after),
        });
      // The files of a folder that has crossed a limit were neither made nor deleted.
      if (before?.kind !== 'omitted' && after?.kind !== 'omitted')
        compare(inside(before), inside(after), `${prefix}${name}/`);
    }
  }
  compare(from, to, '');
  return edits.sort(byPath);
}

/** Every path of a tree, each after its folder. A folder that is not among `open` keeps its id, in place of its paths. */
export function pathsOf(objects: Objects, tree: string | null, open?: Set<string>): Map<string, Entry> {
  const paths = new Map<string, Entry>();
  function add(id: string | null, prefix: string): void {
    for (const [name, entry] of getTree(objects, id)) {
      const path = prefix + name;
      const isOpen = isFolder(entry) && (open?.has(path) ?? true);
      paths.set(path, isOpen ? { ...entry, id: '' } : entry);
      if (isOpen) add(entry.id, `${path}/`);
    }
  }
  add(tree, '');
  return paths;
}

/** Whether a path of a tree has one of these names, or is omitted and so may hold one. */
export const mayHold = (objects: Objects, tree: string, names: string[]): boolean =>
  [...getTree(objects, tree)].some(
    ([name, { kind, id }]) =>
      kind === 'omitted' || names.includes(name) || (kind === 'folder' && mayHold(objects, id, names)),
  );

/** Stores the tree that has these paths. Each comes after its folder. A folder that has an id is stored already. */
export function putPaths(objects: Objects, paths: Map<string, Entry>): string {
  const folders = new Map<string, [string, Entry][]>();
  for (const [path, entry] of [...paths].reverse()) {
    const id = isFolder(entry) && !entry.id ? putTree(objects, folders.get(path) ?? []) : entry.id;
    addTo(folders, posix.dirname(path), [posix.basename(path), { ...entry, id }]);
  }
  return putTree(objects, folders.get('.') ?? []);
}

export const gitModeOf = ({ kind, mode }: Entry): number =>
  kind === 'link' ? 120_000 : mode & 0o100 ? 100_755 : 100_644;

/** Files and links as a tree of git's own kind. */
export function putGitTree(objects: Objects, files: [path: string, entry: Entry][]): string {
  const rows: { path: string; head: string; id: string }[] = [];
  const folders = new Map<string, [string, Entry][]>();
  for (const [path, entry] of files) {
    const slash = path.indexOf('/');
    if (slash < 0) rows.push({ path, head: `${gitModeOf(entry)} ${path}\0`, id: entry.id });
    else addTo(folders, path.slice(0, slash), [path.slice(slash + 1), entry]);
  }
  for (const [name, inner] of folders)
    rows.push({ path: `${name}/`, head: `40000 ${name}\0`, id: putGitTree(objects, inner) });
  const parts = rows.sort(byPath).flatMap(({ head, id }) => [Buffer.from(head, 'latin1'), Buffer.from(id, 'hex')]);
  return objects.put(Buffer.concat(parts), 'tree');
}

// A folder is stored as the list of its entries, so two checkpoints share every folder that has not changed.
import { posix } from 'node:path';
import { addTo } from '../../../shared/domain/groups.ts';
import { byPath, type Edit, type Entry, isFolder, isSame } from './edits.ts';
import type { Objects } from './objects.ts';

type Row = [name: string, kind: Entry['kind'], mode: number, id: string];

export function putTree(objects: Objects, entries: Iterable<[string, Entry]>): string {
  const rows = [...entries].map(([name, { kind, mode, id }]): Row => [name, kind, mode, id]);
  return objects.putJson(rows.sort(([a], [b]) => (a < b ? -1 : 1)));
}

export function getTree(objects: Objects, id: string | null): Map<string, Entry> {
  const rows = id ? (objects.getJson(id) as Row[]) : [];
  return new Map(rows.map(([name, kind, mode, id]) => [name, { kind, mode, id }]));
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

/** Every path of a tree. */
export const pathsOf = (objects: Objects, tree: string | null): Map<string, Entry> =>
  new Map(compareTrees(objects, null, tree).map(({ path, after }) => [path, after as Entry]));

/** Stores the tree that has these paths. Each comes after its folder. */
export function putPaths(objects: Objects, paths: Map<string, Entry>): string {
  const folders = new Map<string, [string, Entry][]>();
  for (const [path, entry] of [...paths].reverse()) {
    const id = isFolder(entry) ? putTree(objects, folders.get(path) ?? []) : entry.id;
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

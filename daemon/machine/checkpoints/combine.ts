// Works out what a folder becomes when edits that started from other content are made to it. It writes nothing there.
import { posix } from 'node:path';
import type { Git } from '../git/run.ts';
import { byPath, type Edit, type Entry, editsBetween, foldersAbove, hasContent, isFolder, isSame } from './edits.ts';
import { LABELS, type Labels } from './labels.ts';
import type { Author } from './markers.ts';
import { mergeContents, type Sides } from './merge-contents.ts';
import type { Store } from './store.ts';

const NEW_FOLDER: Entry = { kind: 'folder', mode: 0o755, id: '' };
const OWNER_MAY_WRITE = 0o200;
/** Of one file. Each is read again for every conflict there. */
const AUTHORS_KEPT = 32;

export interface Layer {
  /** Several edits of one path are made in their order. */
  edits: Edit[];
  /** The files that the folder has gained since the edits' start, among which one that they change may be, renamed. */
  findAdded?: () => Promise<Edit[]>;
  /** For conflict markers. `theirs` also names this layer where its lines are on our side of a later one's conflict. */
  labels?: Labels;
}

export interface Combined {
  /** From the folder as it is to the result. */
  edits: Edit[];
  /** What each layer contributes. With markers, a file that conflicts has them, and else it is left as it is. */
  layers: { edits: Edit[]; conflicts: string[] }[];
}

export interface CombineOptions {
  markers?: boolean;
  /** Stands in for the folder's files, which are then not looked at. Each path then stands by itself. */
  instead?: Map<string, Entry | null>;
}

type State = Map<string, Entry | null>;
type Lookup = (path: string) => Entry | null | undefined;

export async function combine(
  store: Store,
  git: Git,
  root: string,
  layers: Layer[],
  { markers = false, instead }: CombineOptions = {},
): Promise<Combined> {
  const start: State = new Map();
  const now: State = new Map();
  const authors = new Map<string, Author[]>();

  async function learn(paths: string[]): Promise<void> {
    const unknown = [...new Set(paths.flatMap((path) => [path, ...foldersAbove(path)]))].filter(
      (path) => !now.has(path),
    );
    const found = instead ? unknown.map((path) => instead.get(path)) : await store.perform('look', root, unknown);
    for (const [place, path] of unknown.entries())
      for (const state of [start, now]) state.set(path, found[place] ?? null);
  }

  /** Where a file has gone on one side, it may have been renamed. */
  async function sidesOf(contested: Edit[], { edits, findAdded }: Layer, at: Lookup): Promise<Sides[]> {
    const sides = contested.map(({ path, before, after }) => ({
      path,
      base: before,
      ours: at(path),
      theirs: after,
    }));
    const [weLack, theyLack] = [sides.some(({ ours }) => !ours), sides.some(({ theirs }) => !theirs)];
    const theirNew = theyLack
      ? edits.filter(({ path, before, after }) => !before && hasContent(after) && !now.get(path))
      : [];
    const gained = new Set(weLack ? (await findAdded?.())?.map(({ path }) => path) : []);
    await learn([...gained]);
    const ourNew = new Set(weLack ? now.keys() : []);
    for (const { path } of edits) ourNew.delete(path);
    return [
      ...sides,
      ...theirNew.map(({ path, after }) => ({ path, theirs: after })),
      ...[...ourNew]
        .filter((path) => hasContent(at(path)) && (gained.has(path) || !start.get(path)))
        .map((path) => ({ path, ours: at(path) })),
    ];
  }

  /** A folder stays while anything is in it, and a file needs its folders. */
  async function fitTogether(next: State, conflicts: Set<string>, at: Lookup): Promise<void> {
    const going = [...next.keys()].filter((path) => isFolder(now.get(path)) && !isFolder(next.get(path)));
    const listed = going.length === 0 ? [] : await store.perform('list', root, going);
    const inside = new Map(going.map((folder, place) => [folder, listed[place] ?? []]));
    if (going.length > 0) for (const path of now.keys()) inside.get(posix.dirname(path))?.push(path);
    for (const folder of going.sort().reverse()) {
      if (inside.get(folder)?.every((path) => at(path) === null)) continue;
      if (next.get(folder)) conflicts.add(folder);
      next.delete(folder);
    }
    for (const [path, entry] of next) {
      const folders = entry ? foldersAbove(path) : [];
      if (folders.every((folder) => !at(folder) || isFolder(at(folder)))) {
        for (const folder of folders) if (!at(folder)) next.set(folder, NEW_FOLDER);
      } else {
        conflicts.add(path);
        next.delete(path);
      }
    }
  }

  function credit(label: string, edits: Edit[]): void {
    for (const { path, before, after } of edits) {
      if (after?.kind !== 'file') continue;
      const author = { label, before: before?.kind === 'file' ? before.id : undefined, after: after.id };
      authors.set(path, [...(authors.get(path) ?? []), author].slice(-AUTHORS_KEPT));
    }
  }

  async function add(layer: Layer): Promise<Combined['layers'][number]> {
    const next: State = new Map();
    const conflicts = new Set<string>();
    const at: Lookup = (path) => (next.has(path) ? next : now).get(path);
    for (const round of roundsOf(layer.edits)) {
      const contested: Edit[] = [];
      for (const edit of round) {
        const ours = at(edit.path) ?? null;
        const settled = settle(edit, ours);
        if (settled !== undefined) next.set(edit.path, settled);
        else if ([edit.before, edit.after, ours].every((side) => !side || hasContent(side))) contested.push(edit);
        else conflicts.add(edit.path);
      }
      if (contested.length === 0) continue;
      const sides = await sidesOf(contested, { ...layer, edits: round }, at);
      const marking = markers ? { labels: layer.labels ?? LABELS, authors } : undefined;
      const merged = await mergeContents(store, git, root, sides, marking);
      for (const path of merged.conflicts) conflicts.add(path);
      for (const { path, ...each } of sides) {
        const content = merged.contents.get(path);
        const old = merged.renames.has(path)
          ? sides.find((other) => other.path === merged.renames.get(path))
          : undefined;
        const all = { base: each.base ?? old?.base, ours: each.ours ?? old?.ours, theirs: each.theirs ?? old?.theirs };
        if (markers || !conflicts.has(path)) next.set(path, content ? withMode(content, all) : null);
      }
    }
    // Only now, since a file and its folder may be in different rounds.
    if (!instead) await fitTogether(next, conflicts, at);
    const edits = editsTo(now, next);
    for (const { path, after } of edits) now.set(path, after);
    if (layer.labels) credit(layer.labels.theirs, layer.edits);
    return { edits, conflicts: [...conflicts].sort() };
  }

  await learn(layers.flatMap(({ edits }) => edits.map(({ path }) => path)));
  const added: Combined['layers'] = [];
  for (const layer of layers) added.push(await add(layer));
  const edits = editsTo(start, now);
  return { edits: [...edits, ...readOnlyFoldersOf(edits, start)].sort(byPath), layers: added };
}

/** The first edit of each path, then the second, and so on. */
function roundsOf(edits: Edit[]): Edit[][] {
  const rounds: Edit[][] = [];
  const counts = new Map<string, number>();
  for (const edit of edits) {
    const place = counts.get(edit.path) ?? 0;
    counts.set(edit.path, place + 1);
    (rounds[place] ??= []).push(edit);
  }
  return rounds;
}

/** Each is opened for the writing. As an edit that changes nothing, it gets its mode back even after a crash. */
function readOnlyFoldersOf(edits: Edit[], state: State): Edit[] {
  const folders = new Set(edits.map(({ path }) => posix.dirname(path)));
  for (const { path } of edits) folders.delete(path);
  return [...folders].flatMap((path) => {
    const folder = state.get(path);
    return folder && isFolder(folder) && !(folder.mode & OWNER_MAY_WRITE)
      ? { path, before: folder, after: folder }
      : [];
  });
}

function editsTo(from: State, to: State): Edit[] {
  const paths = [...to.keys()];
  const before = paths.map((path) => from.get(path) ?? null);
  return editsBetween(paths, before, [...to.values()]).sort(byPath);
}

/** Undefined if both sides have changed what is there. */
function settle({ before, after }: Edit, ours: Entry | null): Entry | null | undefined {
  if (isSame(ours, before)) return after;
  if (isSame(ours, after)) return ours;
  if (isFolder(before) && isFolder(after) && !isFolder(ours)) return ours;
  if (isFolder(before) && !after) return isFolder(ours) ? null : ours;
  if (!ours || !after || ours.kind !== after.kind) return undefined;
  const base = before?.kind === ours.kind ? before : undefined;
  const id = ours.id === base?.id ? after.id : [ours.id, base?.id].includes(after.id) ? ours.id : undefined;
  return id === undefined ? undefined : { kind: ours.kind, id, mode: mergeModes(base, ours, after) };
}

/** Each bit that they changed is theirs, and every other stays ours. */
function mergeModes(base: Entry | undefined, ours: Entry, theirs: Entry): number {
  const changed = base ? base.mode ^ theirs.mode : 0;
  return (ours.mode & ~changed) | (theirs.mode & changed);
}

/** Git knows only whether a file is executable. */
function withMode(content: Entry, sides: Omit<Sides, 'path'>): Entry {
  const [base, ours, theirs] = [sides.base, sides.ours, sides.theirs].map((side) =>
    side?.kind === content.kind ? side : undefined,
  );
  return { ...content, mode: ours && theirs ? mergeModes(base, ours, theirs) : (ours ?? theirs ?? content).mode };
}

// What a folder holds, and what it should hold after an undo or a merge. Nothing here uses agentd's code.
// A tree maps paths to `{ kind, mode, bytes }`. Paths and bytes have one character for each byte.
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { isDeepStrictEqual as same } from 'node:util';

const COLLISION = Symbol('collision');

export const raw = (path) => Buffer.from(path, 'latin1');
export const asText = (path) => raw(path).toString();
export const isFolder = (entry) => entry?.kind === 'folder';
export const isFile = (entry) => entry !== undefined && !isFolder(entry);
export const isBelow = (path, folder) => path.startsWith(`${folder}/`);
export const isInGit = (path) => path.split('/').includes('.git');
export const isIgnored = (path) => path.endsWith('.log');
export const only = (tree, isWanted) => new Map([...tree].filter(([path, entry]) => isWanted(path, entry)));
export const parentsOf = (path) => [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));

/** Without the root's own `.git`. */
export function readTree(root, folder = '', tree = new Map()) {
  for (const name of readdirSync(raw(`${root}/${folder}`), 'latin1').sort()) {
    const [path, file] = [folder + name, raw(`${root}/${folder}${name}`)];
    if (path === '.git') continue;
    const stats = lstatSync(file);
    const kind = stats.isDirectory() ? 'folder' : stats.isSymbolicLink() ? 'link' : 'file';
    const bytes = kind === 'folder' ? '' : (kind === 'link' ? readlinkSync : readFileSync)(file, 'latin1');
    tree.set(path, { kind, mode: stats.mode & 0o7777, bytes });
    if (kind === 'folder') readTree(root, `${path}/`, tree);
  }
  return tree;
}

export const changesBetween = (from, to) =>
  [...new Set([...from.keys(), ...to.keys()])]
    .map((path) => ({ path, from: from.get(path), to: to.get(path) }))
    .filter((change) => !same(change.from, change.to));

/** Short enough to read when a test fails. */
export function differences(found, expected) {
  const show = (entry) => entry && `${entry.kind} ${entry.mode.toString(8)} ${escape(entry.bytes.slice(0, 200))}`;
  return changesBetween(found, expected)
    .slice(0, 8)
    .map(({ path, from, to }) => `${escape(path)} is ${show(from)}, and should be ${show(to)}`);
}

/** The changes that take these back, the latest first. Those that nobody came between count as one. */
export function backwards(changes) {
  const result = [];
  for (const { path, from, to } of changes.toReversed()) {
    const later = result.findLast((change) => change.path === path);
    if (later && same(later.to, to)) later.to = from;
    else result.push({ path, from: to, to: from });
  }
  return result.filter(({ from, to }) => !same(from, to));
}

/** What a merge brings of a worktree's changes: files that git would see, their folders, and the modes of folders. */
export function mergeable(changes) {
  const files = changes.filter(({ path, from, to }) => !isIgnored(path) && [from, to].some(isFile));
  return changes.filter(
    (change) =>
      files.some(({ path }) => path === change.path || isBelow(path, change.path)) ||
      [change.from, change.to].every(isFolder),
  );
}

/** Makes the changes to each path by itself. */
export function applyToPaths(start, changes) {
  const [tree, collisions] = [new Map(start), new Set()];
  for (const { path, from, to } of changes) {
    const entry = threeWay(from, tree.get(path), to);
    if (entry === COLLISION) collisions.add(path);
    else if (entry) tree.set(path, entry);
    else tree.delete(path);
  }
  return { tree, collisions };
}

/** Also keeps a folder that still holds something, and makes one that a file needs. */
export function apply(start, changes) {
  const { tree, collisions } = applyToPaths(start, changes);
  for (const path of tree.keys()) {
    for (const parent of parentsOf(path)) {
      const was = start.get(parent);
      if (!tree.has(parent)) tree.set(parent, isFolder(was) ? was : { kind: 'folder', mode: 0o755, bytes: '' });
      if (!isFolder(tree.get(parent))) collisions.add(isFolder(was) ? parent : path);
    }
  }
  return { tree, collisions };
}

function threeWay(base, now, goal) {
  if (same(now, base)) return goal;
  if (same(now, goal)) return now;
  if (isFolder(base) && !isFile(goal) && !isFolder(now)) return now;
  if (isFolder(base) && !goal) return undefined;
  // As in git, a deletion or a link wins over a change of nothing but the permissions to read and write.
  const asInGit = (entry) => entry && { ...entry, mode: entry.mode & 0o100 };
  if (now?.kind !== goal?.kind && ![base, now, goal].some(isFolder)) {
    if (same(asInGit(base), asInGit(goal))) return now;
    if (same(asInGit(base), asInGit(now))) return goal;
  }
  if (!now || now.kind !== goal?.kind) return COLLISION;
  if (base?.kind !== now.kind) return now.bytes === goal.bytes ? now : COLLISION;
  const bytes = pick(base.bytes, now.bytes, goal.bytes) ?? mergeLines(base.bytes, now.bytes, goal.bytes);
  const changed = base.mode ^ goal.mode;
  return bytes === undefined ? COLLISION : { ...now, bytes, mode: (now.mode & ~changed) | (goal.mode & changed) };
}

const pick = (base, now, goal) => (now === base ? goal : goal === base || goal === now ? now : undefined);

/** Enough for the texts of `edits.ts`, in which an edit replaces one line, and such lines lie apart. */
function mergeLines(...texts) {
  const [base, now, goal] = texts.map((text) => text.split('\n'));
  if (![now, goal].every((lines) => lines[0] === base[0] && lines.length === base.length)) return undefined;
  const merged = base.map((line, place) => pick(line, now[place], goal[place]));
  return merged.includes(undefined) ? undefined : merged.join('\n');
}

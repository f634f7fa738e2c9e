// Takes a checkpoint of a folder. Like git's index, it remembers each path's times, and reads only what has changed.
import type { Stats } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { mayBeSince } from '../../../shared/node/file-version.ts';
import type { Git } from '../git/run.ts';
import { isOutOfReach, kindOf, modeOf, namesIn, omitted, statOf, storeContent } from './disk.ts';
import { type Entry, native } from './edits.ts';
import { ignoreCheck } from './ignored.ts';
import { BUILD_FOLDERS, DEPENDENCY_FOLDERS, IGNORED, type Limits } from './limits.ts';
import type { Objects } from './objects.ts';
import { putTree } from './trees.ts';

/** Other workspaces get their turn this often. */
const YIELD_EVERY_MS = 25;
/** Files can go from deep inside an overfull folder without a sign at its top. */
const COUNT_AGAIN_MS = 10_000;
const LEFT_OUT_NAMES = new Set([...DEPENDENCY_FOLDERS, ...BUILD_FOLDERS]);

/** A path as it was last seen. While `id` is empty, a file or a folder has yet to be stored. */
export interface Node extends Entry {
  name: string;
  /** -1 where the times must not be trusted. */
  ctime: number;
  mtime: number;
  size: number;
  ino: number;
  children?: Node[];
  /** Its absolute path, for `fs`. Putting that together anew would be a third of a scan. */
  native?: string | Buffer;
  /** Git's answer, asked only for what would be left out if it were ignored. */
  isIgnored?: boolean;
  /** Of an ignored folder that held too much. */
  countAgainAt?: number;
}

export interface Index {
  top: Node;
  /** The files on which git's answers rest, and when they and git's own index had last changed when it gave them. */
  ignoreFiles: string[];
  stamps: { ignoreFiles: string; index: string };
}

export interface ScanOptions {
  git: Git;
  limits: Limits;
  /** Absolute paths that are passed over. */
  skipped: string[];
  /** Beyond the limits of a workspace, new paths are omitted and the rest is stored. Otherwise nothing is. */
  isPartial?: boolean;
  cancelled?: Cancelled;
  /** A time of `process.hrtime`. A scan that began after it will do, if no limit made that leave anything out. */
  since?: bigint;
}

export const newNode = (name: string): Node => ({
  name,
  kind: 'omitted',
  mode: 0,
  id: '',
  ctime: -1,
  mtime: 0,
  size: 0,
  ino: 0,
  children: undefined,
  native: undefined,
  isIgnored: undefined,
});

export const newIndex = (): Index => ({ top: newNode(''), ignoreFiles: [], stamps: { ignoreFiles: '', index: '' } });

/** Another thread sets its one number when nobody waits for the work any more. */
export type Cancelled = Int32Array;

export const newCancelled = (): Cancelled => new Int32Array(new SharedArrayBuffer(4));

/** Gives what a long walk awaits at each step, so that the thread's other work gets its turn. */
export function breather(cancelled?: Cancelled): () => Promise<void> {
  let yieldedAt = Date.now();
  return async () => {
    if (cancelled?.[0]) throw new Error('it was cancelled');
    if (Date.now() - yieldedAt < YIELD_EVERY_MS) return;
    await setImmediate();
    yieldedAt = Date.now();
  };
}

/** A folder that is being walked, with the totals at which it was entered. */
interface Level {
  node: Node;
  path: string;
  repository: string;
  files: number;
  bytes: number;
}

export interface Scanned {
  tree: string;
  files: number;
  isTooLarge: boolean;
}

/** The latest scan with each index, unless a limit made it leave something out. */
const wholeScans = new WeakMap<Index, { began: bigint; scanned: Scanned }>();

/** Null if the workspace is too large, and a part of it will not do. */
export async function scan(
  objects: Objects,
  root: string,
  index: Index,
  options: ScanOptions,
): Promise<Scanned | null> {
  const { limits, isPartial, since } = options;
  const last = wholeScans.get(index);
  if (since && last && last.began > since && last.scanned.tree === index.top.id) return last.scanned;
  wholeScans.delete(index);
  const beganExactly = process.hrtime.bigint();
  let isWhole = true;

  const skipped = new Set([...options.skipped, `${root}/.git`]);
  const isIgnoredIn = ignoreCheck(options.git);
  const began = Date.now();
  const stampOf = (paths: string[]) => paths.map((path) => statOf(native(path))?.ctimeMs).join();
  const stamps = { ignoreFiles: stampOf(index.ignoreFiles), index: stampOf([`${root}/.git/index`]) };
  const hasNewRules = stamps.ignoreFiles !== index.stamps.ignoreFiles;
  const mayTrackMore = stamps.index !== index.stamps.index;
  const ignoreFiles = [`${root}/.git/info/exclude`];
  const levels: Level[] = [];
  const breathe = breather(options.cancelled);
  let [files, bytes] = [0, 0];
  /** The folder that has turned out to be too large, while the walk returns to it. */
  let abandoned: Node | undefined;

  const isOverLimits = () => files > limits.files || bytes > limits.bytes;

  async function isIgnored(node: Node, path: string, repository: string): Promise<boolean> {
    return (node.isIgnored ??= await isIgnoredIn(repository, path.slice(repository.length + 1)));
  }

  function omit(node: Node, stats: Stats, { kind, id }: Pick<Entry, 'kind' | 'id'> = node): boolean {
    Object.assign(node, omitted(stats), { children: undefined }, stats.isDirectory() ? {} : { ctime: -1 });
    return node.kind !== kind || node.id !== id;
  }

  function refresh(node: Node, stats: Stats, kind: Entry['kind']): void {
    const { ctimeMs, mtimeMs, size, ino } = stats;
    // A file that changed just now can change again and keep its time.
    const isRecent = mayBeSince(ctimeMs, began);
    if (kind !== 'folder') node.children = undefined;
    Object.assign(node, {
      kind,
      mode: modeOf(stats),
      id: '',
      ctime: isRecent ? -1 : ctimeMs,
      mtime: mtimeMs,
      size,
      ino,
    });
  }

  /** The outermost ignored folder, among those being walked, that holds too much. */
  async function findOverfull(): Promise<Node | undefined> {
    for (const level of levels.slice(1)) {
      if (files - level.files <= IGNORED.folderFiles && bytes - level.bytes <= IGNORED.folderBytes) return undefined;
      if (await isIgnored(level.node, level.path, level.repository)) return level.node;
    }
    return undefined;
  }

  /** Each of these three tells whether the node has changed. */
  async function visitFolder(node: Node, path: string, stats: Stats, outer: string): Promise<boolean> {
    const earlier = { kind: node.kind, id: node.id };
    const isStillOmitted = node.isIgnored && node.id === omitted(stats).id;
    const isOverfull = isUnchanged(node, stats) && began < (node.countAgainAt ?? 0);
    if (isStillOmitted && (LEFT_OUT_NAMES.has(node.name) || isOverfull)) return false;
    const level = { node, path, repository: outer, files, bytes };
    if (node.kind !== 'folder' || !isUnchanged(node, stats)) refresh(node, stats, 'folder');
    // One that has been held stays so while it is small, or a new line in .gitignore would put it beyond undo.
    const isLeftOut = levels.length > 0 && earlier.kind !== 'folder' && LEFT_OUT_NAMES.has(node.name);
    if (isLeftOut && (await isIgnored(node, path, outer))) return omit(node, stats, earlier);
    if (!node.id && !relist(node, path)) return omit(node, stats, earlier);

    levels.push(level);
    const isChanged = await visitChildren(node, path, node.children?.some(isGitFolder) ? path : outer);
    abandoned ??= await findOverfull();
    levels.pop();
    if (isChanged || abandoned) node.id = '';
    if (abandoned !== node) return !node.id;
    [abandoned, files, bytes] = [undefined, level.files, level.bytes];
    node.countAgainAt = began + COUNT_AGAIN_MS;
    return omit(node, stats, earlier);
  }

  async function visitChildren(parent: Node, folder: string, repository: string): Promise<boolean> {
    const { children = [] } = parent;
    let isChanged = false;
    const gone = new Set<Node>();
    await breathe();
    for (const node of children) {
      if (abandoned || (!isPartial && files > limits.files + IGNORED.folderFiles)) {
        isChanged = true;
        break;
      }
      const stats = statOf((node.native ??= native(`${folder}/${node.name}`)));
      const kind = stats && kindOf(stats);
      if (!stats || !kind) {
        gone.add(node);
        continue;
      }
      if (hasNewRules || (mayTrackMore && node.isIgnored)) node.isIgnored = undefined;
      if (node.name === '.gitignore') ignoreFiles.push(`${folder}/${node.name}`);
      if (kind !== 'folder' && node.id && isUnchanged(node, stats)) bytes += stats.size;
      else if (await visit(node, `${folder}/${node.name}`, stats, kind, repository)) isChanged = true;
      if (++files % IGNORED.folderFiles === 0) abandoned ??= await findOverfull();
    }
    if (gone.size > 0) parent.children = children.filter((node) => !gone.has(node));
    return isChanged || gone.size > 0;
  }

  async function visit(node: Node, path: string, stats: Stats, kind: Entry['kind'], repository: string) {
    if (isPartial && node.kind === 'omitted' && isOverLimits()) {
      isWhole = false;
      return omit(node, stats);
    }
    if (kind === 'folder') return visitFolder(node, path, stats, repository);
    const { size } = stats;
    isWhole &&= size <= limits.fileBytes;
    if (size > limits.fileBytes || (size > IGNORED.fileBytes && (await isIgnored(node, path, repository))))
      return omit(node, stats);
    refresh(node, stats, kind);
    bytes += size;
    return true;
  }

  function relist(node: Node, path: string): boolean {
    const known = new Map(node.children?.map((child) => [child.name, child]));
    const names = namesIn(path || '/')?.filter((name) => !skipped.has(`${path}/${name}`));
    node.children = names?.map((name) => known.get(name) ?? newNode(name));
    return names !== undefined;
  }

  async function store(node: Node, path: string): Promise<void> {
    if (node.id || node.kind === 'omitted') return;
    await breathe();
    for (const child of node.children ?? []) if (!child.id) await store(child, `${path}/${child.name}`);
    // What was deleted between the walk and the reading is gone, and not beyond any limit.
    node.children &&= node.children.filter(({ kind, name }) => kind !== 'omitted' || isThere(`${path}/${name}`));
    const entries = node.children?.map((child): [string, Entry] => [child.name, child]);
    const id = entries ? putTree(objects, entries) : await storeContent(objects, path, node.kind);
    Object.assign(node, id ? { id } : { kind: 'omitted', mode: 0, id: `${node.size}:${node.mtime}`, ctime: -1 });
  }

  // What cannot be read has not changed, for all that can be told.
  if (index.top.id && isOutOfReach(`${root}/.`)) return { tree: index.top.id, files, isTooLarge: false };
  const stats = statOf(native(root || '/'));
  if (stats?.isDirectory()) await visitFolder(index.top, root, stats, root);
  else index.top = newNode('');
  // The first scan has asked git about everything.
  if (index.ignoreFiles.length === 0) stamps.ignoreFiles = stampOf(ignoreFiles);
  Object.assign(index, { ignoreFiles, stamps });
  const isTooLarge = isOverLimits();
  if (isTooLarge && !isPartial) return null;
  await store(index.top, root);
  const scanned = { tree: index.top.id || putTree(objects, []), files, isTooLarge };
  if (isWhole && !isTooLarge) wholeScans.set(index, { began: beganExactly, scanned });
  return scanned;
}

const isThere = (path: string): boolean => statOf(native(path)) !== undefined || isOutOfReach(path);

const isGitFolder = ({ name }: Node): boolean => name === '.git';

const isUnchanged = (node: Node, stats: Stats): boolean =>
  node.ctime === stats.ctimeMs && node.mtime === stats.mtimeMs && node.size === stats.size && node.ino === stats.ino;

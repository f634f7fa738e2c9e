// Fills an empty folder that nobody else uses yet. What it can, it takes from a spare worktree.
import { createHash } from 'node:crypto';
import { chmodSync, lstatSync, mkdirSync, renameSync } from 'node:fs';
import { allEnded } from '../git/private-folder.ts';
import { type Entry, native } from './edits.ts';
import { EXACT, type FileStats, millisecondsAt, newStats, putStats, STAT, statAt } from './file-stats.ts';
import type { Objects } from './objects.ts';
import { breather, type Cancelled, type Node, newNode } from './scan.ts';
import type { Written, WrittenFolder } from './stamp-index.ts';
import { threadOn } from './thread.ts';
import { contentsOf, type Share, WRITER_IDLE_MS, WRITERS, writeFiles } from './write-files.ts';

/** Fewer are written before another thread has started. */
const MANY_FILES = 1000;

/**
 * By the path of each folder, a hash of its stats and its files' stats as they were written. Whatever is done to a file or a
 * folder, even to its mode, owner, attributes or number of links, gives it a new ctime, and nobody can set that back.
 */
export type Seals = Map<string, string>;

/** A worktree that is done with, and lies where nobody works. */
export interface Spare {
  root: string;
  seals: Seals;
}

interface Folder extends WrittenFolder {
  name: string;
  /** From the top, ending with a slash. */
  path: string;
  entry: Entry;
  inner: Folder[];
  /** Whether the spare has it, with all that is below it, just as it was written. */
  isSealed?: boolean;
}

function folderAt(objects: Objects, name: string, path: string, entry: Entry): Folder {
  const { files, places, folders } = contentsOf(objects, entry.id);
  const inner = folders.map(([name, each]) => folderAt(objects, name, `${path}${name}/`, each));
  return { name, path, entry, files, places, inner, stats: newStats(0) };
}

const statsOfFolder = (root: string, { path }: Folder): FileStats =>
  putStats(newStats(1), 0, lstatSync(native(root + path.slice(0, -1)), EXACT));

const sealOf = ({ entry, stats }: Folder, own: FileStats): string =>
  `${entry.id} ${createHash('sha1').update(own).update(stats).digest('base64')}`;

async function findSealed(folder: Folder, spare: Spare, breathe: () => Promise<void>): Promise<void> {
  for (const each of folder.inner) await findSealed(each, spare, breathe);
  const seal = spare.seals.get(folder.path);
  if (!seal?.startsWith(folder.entry.id) || !folder.inner.every(({ isSealed }) => isSealed)) return;
  await breathe();
  try {
    folder.stats = newStats(folder.files.length);
    for (const [place, [name]] of folder.files.entries())
      putStats(folder.stats, place, lstatSync(native(spare.root + folder.path + name), EXACT));
    folder.isSealed = seal === sealOf(folder, statsOfFolder(spare.root, folder));
  } catch {
    // Something has gone from it.
  }
}

/** A read-only folder, for one, cannot be moved. */
function tryToMove(from: string, to: string): boolean {
  try {
    renameSync(native(from), native(to));
    return true;
  } catch {
    return false;
  }
}

function nodeOf(name: string, entry: Entry, stats: FileStats, file: number): Node {
  const node = newNode(name);
  node.kind = entry.kind;
  node.mode = entry.mode;
  node.id = entry.id;
  const ctime = millisecondsAt(stats, file, STAT.ctime);
  const hasOtherMode = entry.kind !== 'link' && (statAt(stats, file, STAT.mode) & 0o7777) !== entry.mode;
  node.ctime = ctime % 1000 === 0 || hasOtherMode ? -1 : ctime;
  node.mtime = millisecondsAt(stats, file, STAT.mtime);
  node.size = statAt(stats, file, STAT.size);
  node.ino = statAt(stats, file, STAT.inode);
  return node;
}

/** Gives the function that fills a folder, and resolves to its nodes, which spare its first scan from reading it. */
export function treeWriter(home: string, objects: Objects) {
  const threads = Array.from({ length: WRITERS }, () => threadOn(home, WRITER_IDLE_MS));

  /** The same tree is shared out in the same way, so each thread has the content at hand from the last time. */
  async function fillFolders(root: string, folders: Folder[], cancelled: Cancelled): Promise<void> {
    const isLarge = folders.reduce((sum, { files }) => sum + files.length, 0) >= MANY_FILES;
    const writers = (isLarge ? threads : [undefined]).map((thread) => ({ thread, own: [] as Folder[], files: 0 }));
    for (const folder of folders) {
      const writer = writers.reduce((least, each) => (each.files < least.files ? each : least));
      writer.own.push(folder);
      writer.files += folder.files.length;
    }
    const write = async ({ thread, own }: (typeof writers)[number]) => {
      const share: Share = own.map(({ path, entry }) => [root + path, entry.id]);
      const stats = await (thread?.perform('writeFiles', share, cancelled) ?? writeFiles(objects, share, cancelled));
      for (const [place, folder] of own.entries()) folder.stats = stats[place] as FileStats;
    };
    await allEnded(writers.filter(({ files }) => files > 0).map(write));
  }

  return async (root: string, tree: string, cancelled: Cancelled, spare?: Spare) => {
    const breathe = breather(cancelled);
    const top = folderAt(objects, '', '/', { kind: 'folder', mode: 0, id: tree });
    if (spare) await findSealed(top, spare, breathe);

    const empty: Folder[] = [];
    async function makeFolders(outer: Folder): Promise<void> {
      empty.push(outer);
      await breathe();
      for (const folder of outer.inner) {
        if (spare && folder.isSealed && tryToMove(spare.root + folder.path, root + folder.path)) continue;
        mkdirSync(native(root + folder.path), 0o700);
        await makeFolders(folder);
      }
    }
    await makeFolders(top);
    await fillFolders(root, empty, cancelled);

    const [written, seals]: [Written, Seals] = [new Map(), new Map()];
    function nodesIn(outer: Folder): Node[] {
      const { path, files, inner, stats } = outer;
      written.set(path.slice(1), outer);
      const nodes = files.map(([name, entry], file) => nodeOf(name, entry, stats, file));
      for (const folder of inner) {
        const children = nodesIn(folder);
        chmodSync(native(root + folder.path), folder.entry.mode);
        const own = statsOfFolder(root, folder);
        const node = Object.assign(nodeOf(folder.name, folder.entry, own, 0), { children });
        if ([node, ...children].every(({ ctime }) => ctime !== -1)) seals.set(folder.path, sealOf(folder, own));
        nodes.push(node);
      }
      return nodes;
    }
    return { nodes: nodesIn(top), written, seals };
  };
}

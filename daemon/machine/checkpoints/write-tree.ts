// Fills an empty folder that nobody else uses yet.
import { chmodSync, lstatSync, mkdirSync } from 'node:fs';
import { allEnded } from '../git/private-folder.ts';
import { type Entry, native } from './edits.ts';
import { EXACT, type FileStats, millisecondsAt, newStats, putStats, STAT, statAt } from './file-stats.ts';
import type { Objects } from './objects.ts';
import { breather, type Cancelled, type Node, newNode } from './scan.ts';
import type { WrittenFolder } from './stamp-index.ts';
import { threadOn } from './thread.ts';
import { contentsOf, type FileWriter, type Share, WRITER_IDLE_MS, WRITERS, writeFiles } from './write-files.ts';

/** Fewer are written before another thread has started. */
const MANY_FILES = 1000;

interface Folder extends WrittenFolder {
  name: string;
  /** From the top, ending with a slash. */
  path: string;
  entry: Entry;
  inner: Folder[];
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
  const threads = Array.from({ length: WRITERS }, () => threadOn<FileWriter>(home, WRITER_IDLE_MS));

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

  return async (root: string, tree: string, cancelled: Cancelled) => {
    const breathe = breather(cancelled);
    const written = new Map<string, Folder>();
    async function makeFolder(name: string, path: string, entry: Entry): Promise<Folder> {
      const { files, places, folders } = contentsOf(objects, entry.id);
      const folder: Folder = { name, path, entry, files, places, inner: [], stats: newStats(0) };
      written.set(path.slice(1), folder);
      await breathe();
      if (name) mkdirSync(native(root + path), 0o700);
      for (const [name, each] of folders) folder.inner.push(await makeFolder(name, `${path}${name}/`, each));
      return folder;
    }
    const top = await makeFolder('', '/', { kind: 'folder', mode: 0, id: tree });
    await fillFolders(root, [...written.values()], cancelled);

    function nodesIn({ files, inner, stats }: Folder): Node[] {
      const nodes = files.map(([name, entry], file) => nodeOf(name, entry, stats, file));
      for (const folder of inner) {
        const [children, path] = [nodesIn(folder), native(root + folder.path)];
        chmodSync(path, folder.entry.mode);
        const own = putStats(newStats(1), 0, lstatSync(path, EXACT));
        nodes.push(Object.assign(nodeOf(folder.name, folder.entry, own, 0), { children }));
      }
      return nodes;
    }
    return { nodes: nodesIn(top), written };
  };
}

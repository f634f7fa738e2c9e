// Fills an empty folder that nobody else uses yet.
import { chmodSync, lstatSync, mkdirSync } from 'node:fs';
import { modeOf } from './disk.ts';
import { isFolder, native } from './edits.ts';
import type { Objects } from './objects.ts';
import { breather, type Cancelled, type Node, newNode } from './scan.ts';
import { getTree } from './trees.ts';
import { fill } from './write.ts';

/** Gives the folder's nodes, which spare its first scan from reading it. */
export function writeTree(objects: Objects, root: string, tree: string, cancelled: Cancelled): Promise<Node[]> {
  const breathe = breather(cancelled);

  async function write(folder: string, id: string): Promise<Node[]> {
    const nodes: Node[] = [];
    for (const [name, entry] of getTree(objects, id)) {
      await breathe();
      const [path, node] = [`${folder}/${name}`, Object.assign(newNode(name), entry)];
      if (isFolder(entry)) {
        mkdirSync(native(path), 0o700);
        node.children = await write(path, entry.id);
        chmodSync(native(path), entry.mode);
      } else {
        await fill(objects, native(path), entry);
      }
      const stats = lstatSync(native(path));
      const ctime = stats.ctimeMs % 1000 === 0 || modeOf(stats) !== entry.mode ? -1 : stats.ctimeMs;
      nodes.push(Object.assign(node, { ctime, mtime: stats.mtimeMs, size: stats.size, ino: stats.ino }));
    }
    return nodes;
  }
  return write(root, tree);
}

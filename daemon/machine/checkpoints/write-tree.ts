// Fills an empty folder that nobody else uses yet.
import * as fs from 'node:fs';
import { isFolder, native } from './edits.ts';
import type { Objects } from './objects.ts';
import { breather, type Cancelled, type Node, newNode } from './scan.ts';
import { stampOf, type Written } from './stamp-index.ts';
import { getTree } from './trees.ts';
import { fill } from './write.ts';

const CACHE = { bytes: 32 * 1024 * 1024, storedFileBytes: 16 * 1024, idleMs: 60_000 };
const EXACT = { bigint: true } as const;

/** A swarm writes the same small files again and again, and unpacking one takes longer than writing it. */
const cached = new Map<string, Buffer>();
let cachedBytes = 0;
let forgetting: NodeJS.Timeout | undefined;

function smallContent(objects: Objects, id: string): Buffer | undefined {
  if (cached.has(id) || cachedBytes >= CACHE.bytes) return cached.get(id);
  if (fs.statSync(objects.pathOf(id)).size > CACHE.storedFileBytes) return undefined;
  // A copy, since what zlib gives holds on to a larger buffer.
  const content = Buffer.from(objects.get(id));
  cached.set(id, content);
  cachedBytes += content.length;
  return content;
}

function forgetLater(): void {
  clearTimeout(forgetting);
  forgetting = setTimeout(() => {
    cached.clear();
    cachedBytes = 0;
  }, CACHE.idleMs).unref();
}

function writeSmall(path: string | Buffer, content: Buffer, mode: number): fs.BigIntStats {
  const fd = fs.openSync(path, 'wx', mode);
  try {
    for (let done = 0; done < content.length; ) done += fs.writeSync(fd, content, done);
    const stats = fs.fstatSync(fd, EXACT);
    if (modeOf(stats) === mode) return stats;
    fs.fchmodSync(fd, mode);
    return fs.fstatSync(fd, EXACT);
  } finally {
    fs.closeSync(fd);
  }
}

/** Gives the folder's nodes, which spare its first scan from reading it. */
export async function writeTree(objects: Objects, root: string, tree: string, cancelled: Cancelled) {
  const breathe = breather(cancelled);
  const written: Written = new Map();

  async function write(prefix: string, id: string): Promise<Node[]> {
    const nodes: Node[] = [];
    for (const [name, entry] of getTree(objects, id)) {
      await breathe();
      const [path, node] = [native(`${root}/${prefix}${name}`), Object.assign(newNode(name), entry)];
      const content = entry.kind === 'file' && smallContent(objects, entry.id);
      if (isFolder(entry)) {
        fs.mkdirSync(path, 0o700);
        node.children = await write(`${prefix}${name}/`, entry.id);
        fs.chmodSync(path, entry.mode);
      } else if (!content) await fill(objects, path, entry);
      const stats = content ? writeSmall(path, content, entry.mode) : fs.lstatSync(path, EXACT);
      if (!isFolder(entry)) written.set(prefix + name, { entry, stamp: stampOf(stats) });
      const ctime = millisecondsOf(stats.ctimeNs);
      node.ctime = ctime % 1000 === 0 || (entry.kind !== 'link' && modeOf(stats) !== entry.mode) ? -1 : ctime;
      node.mtime = millisecondsOf(stats.mtimeNs);
      node.size = Number(stats.size);
      node.ino = Number(stats.ino);
      nodes.push(node);
    }
    return nodes;
  }
  return { nodes: await write('', tree).finally(forgetLater), written };
}

const modeOf = ({ mode }: fs.BigIntStats): number => Number(mode) & 0o7777;

/** Rounded just as in the plain stats that a scan compares it with. */
const millisecondsOf = (nanoseconds: bigint): number =>
  Number(nanoseconds / 1_000_000_000n) * 1000 + Number(nanoseconds % 1_000_000_000n) / 1e6;

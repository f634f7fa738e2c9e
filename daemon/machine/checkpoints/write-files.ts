// Writes the files and links of new folders. Several threads share a large tree.
import * as fs from 'node:fs';
import { availableParallelism } from 'node:os';
import { serializer } from '../../../shared/domain/async.ts';
import { type Entry, isFolder, native } from './edits.ts';
import { EXACT, type FileStats, newStats, putStats } from './file-stats.ts';
import type { Objects } from './objects.ts';
import { breather, type Cancelled } from './scan.ts';
import { getTree } from './trees.ts';
import { fill } from './write.ts';

/** The kernel takes most of the time, and more threads would wait for each other there. */
export const WRITERS = Math.min(availableParallelism(), 4);
export const WRITER_IDLE_MS = 60_000;
const CACHE = { bytes: (32 * 1024 * 1024) / WRITERS, storedFileBytes: 64 * 1024 };
const CANCELLED_WITHIN_MS = 20;

/** A swarm writes the same small files again and again, and unpacking one takes longer than writing it. */
const cached = new Map<string, Buffer>();
let cachedBytes = 0;
let forgetting: NodeJS.Timeout | undefined;

function smallContent(objects: Objects, id: string): Buffer | undefined {
  const known = cached.get(id);
  if (known || cachedBytes >= CACHE.bytes) return known;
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
  }, WRITER_IDLE_MS).unref();
}

function writeSmall(path: string | Buffer, content: Buffer, mode: number): fs.BigIntStats {
  const fd = fs.openSync(path, 'wx', mode);
  try {
    for (let done = 0; done < content.length; ) done += fs.writeSync(fd, content, done);
    const stats = fs.fstatSync(fd, EXACT);
    if ((Number(stats.mode) & 0o7777) === mode) return stats;
    fs.fchmodSync(fd, mode);
    return fs.fstatSync(fd, EXACT);
  } finally {
    fs.closeSync(fd);
  }
}

/** What lies directly in a stored folder. */
export interface Contents {
  /** With the links. */
  files: [name: string, entry: Entry][];
  /** Of each name among `files`. */
  places: Map<string, number>;
  folders: [name: string, entry: Entry][];
}

const sorted = new WeakMap<object, Contents>();

export function contentsOf(objects: Objects, id: string): Contents {
  const tree = getTree(objects, id);
  const known = sorted.get(tree);
  if (known) return known;
  const files = [...tree].filter(([, entry]) => !isFolder(entry));
  const folders = [...tree].filter(([, entry]) => isFolder(entry));
  const contents = { files, folders, places: new Map(files.map(([name], place) => [name, place])) };
  sorted.set(tree, contents);
  return contents;
}

/** Each folder's path ends with a slash. */
export type Share = [folder: string, tree: string][];

async function write(objects: Objects, share: Share, cancelled: Cancelled): Promise<FileStats[]> {
  const breathe = breather(cancelled);
  const written: FileStats[] = [];
  for (const [folder, tree] of share) {
    const { files } = contentsOf(objects, tree);
    const stats = newStats(files.length);
    for (const [place, [name, entry]] of files.entries()) {
      const content = entry.kind === 'file' && smallContent(objects, entry.id);
      if (!content || place % 100 === 0) await breathe();
      const path = native(folder + name);
      if (!content) await fill(objects, path, entry);
      putStats(stats, place, content ? writeSmall(path, content, entry.mode) : fs.lstatSync(path, EXACT));
    }
    written.push(stats);
  }
  return written;
}

const inOrder = serializer();

/** One share after another, so that a swarm's first member can start before its last has any file. */
export const writeFiles = (objects: Objects, share: Share, cancelled: Cancelled): Promise<FileStats[]> =>
  new Promise((resolve, reject) => {
    const waiting = setInterval(() => cancelled[0] && reject(new Error('it was cancelled')), CANCELLED_WITHIN_MS);
    inOrder(() => {
      clearInterval(waiting);
      return write(objects, share, cancelled).finally(forgetLater);
    }).then(resolve, reject);
  });

/** The operation that the store's thread asks of other threads. */
export const fileWriter = (objects: Objects) => ({
  writeFiles: (share: Share, cancelled: Cancelled) => writeFiles(objects, share, cancelled),
});

export type FileWriter = ReturnType<typeof fileWriter>;

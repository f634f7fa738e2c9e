// Which agents last wrote each file. On the disk, so that it holds across sessions and restarts at no cost in memory.
import { createHash } from 'node:crypto';
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { writersPath } from '../../../shared/node/home.ts';
import { withLocks } from '../../machine/path-locks.ts';

export interface Writer {
  id: string;
  at: number;
}

const listPath = (home: string, path: string): string =>
  writersPath(home, createHash('sha1').update(path).digest('hex'));

/** The latest first. A damaged list costs only the name, since a change is found by the file's content. */
export const writersOf = (home: string, path: string): Promise<Writer[]> =>
  readFile(listPath(home, path), 'utf8')
    .then((text) => JSON.parse(text) as Writer[])
    .catch(() => []);

/** The caller holds the file's lock. Two are enough to tell any agent of the last one other than itself. */
export async function addWriter(home: string, path: string, writer: Writer): Promise<void> {
  const other = (await writersOf(home, path)).find(({ id }) => id !== writer.id);
  const list = listPath(home, path);
  await mkdir(dirname(list), { recursive: true });
  await writeFile(list, JSON.stringify(other ? [writer, other] : [writer]));
}

/** Drops the lists of those files that this agent was the last to write. */
export async function forgetWriter(home: string, id: string, paths: string[]): Promise<void> {
  for (const path of paths) {
    await withLocks([path], async () => {
      const [last] = await writersOf(home, path);
      if (last?.id === id) await rm(listPath(home, path), { force: true });
    });
  }
}

// Each watch is kept in the home until its last search, so that a crash of the daemon does not leave it unfinished.
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { readdir, readFile, rm } from 'node:fs/promises';
import { uptime } from 'node:os';
import { dirname } from 'node:path';
import { watchesPath } from '../../../shared/node/home.ts';
import { Exposure } from './exposure.ts';
import { Watch, type WatchState } from './watch.ts';

export interface StoredWatch extends WatchState {
  /** When its last command ended. */
  until?: number;
  /** Once it is finished, what the user has yet to be told. */
  notes?: string[];
}

export function storeWatch(file: string, watch: StoredWatch): void {
  const draft = `${file}.${process.pid}`;
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(draft, JSON.stringify(watch));
  renameSync(draft, file);
}

/** The files of all daemons' watches, or of the one with this mark. */
export async function storedWatches(home: string, markVariable = ''): Promise<string[]> {
  const names = await readdir(watchesPath(home)).catch(() => []);
  return names
    .filter((name) => name.startsWith(markVariable) && name.endsWith('.json'))
    .map((name) => watchesPath(home, name));
}

/** For one whose daemon and commands are gone. Its file stays only if there is something to tell. */
export async function finishWatch(file: string): Promise<StoredWatch | undefined> {
  const stored = await readFile(file, 'utf8')
    .then((text) => JSON.parse(text) as StoredWatch)
    .catch(() => undefined);
  if (stored?.notes) return stored;
  const notes: string[] = [];
  if (stored) {
    const bootedAt = Date.now() - uptime() * 1000;
    const to = stored.until ?? (bootedAt > stored.since ? bootedAt : Date.now());
    const listener = { onSetAside: (note: string) => notes.push(note), onChange() {} };
    const watch = new Watch(stored, new Exposure([{ from: stored.since, to }]), listener);
    watch.glance();
    await watch.inspect(await watch.search());
  }
  if (!stored || notes.length === 0) {
    await rm(file, { force: true });
    return undefined;
  }
  storeWatch(file, { ...stored, notes });
  return { ...stored, notes };
}

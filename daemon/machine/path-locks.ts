import { deferred } from '../../shared/domain/async.ts';

/** By path: a promise that resolves when the last in its queue unlocks. */
const queues = new Map<string, Promise<void>>();

/** Resolves, in the order of asking, to the function that unlocks. Calling that twice is harmless. */
async function lock(path: string): Promise<() => void> {
  const before = queues.get(path);
  const { promise, resolve } = deferred<void>();
  queues.set(path, promise);
  await before;
  return () => {
    if (queues.get(path) === promise) queues.delete(path);
    resolve();
  };
}

/** Takes them in sorted order, so that two callers cannot wait for each other. */
export async function lockAll(paths: string[]): Promise<() => void> {
  const unlocks: (() => void)[] = [];
  for (const path of [...new Set(paths)].toSorted()) unlocks.push(await lock(path));
  return () => unlocks.forEach((unlock) => unlock());
}

export async function withLocks<T>(paths: string[], action: () => Promise<T>): Promise<T> {
  const unlock = await lockAll(paths);
  try {
    return await action();
  } finally {
    unlock();
  }
}

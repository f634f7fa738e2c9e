// A little room that is kept on the disk, so that a daemon can start on a full one: `agentd prune` needs it to.
import { rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDiskFull } from './storage-error.ts';

const RESERVE_BYTES = 64 * 1024;

const reservePath = (home: string): string => join(home, 'reserve');

/** Runs `write`, and on a full disk once more with the reserve given up. */
export function withReserve<T>(home: string, write: () => T): T {
  try {
    return write();
  } catch (error) {
    if (!isDiskFull(error)) throw error;
    rmSync(reservePath(home), { force: true });
    return write();
  }
}

export function keepReserve(home: string): void {
  const path = reservePath(home);
  try {
    if (statSync(path, { throwIfNoEntry: false })?.size !== RESERVE_BYTES)
      writeFileSync(path, Buffer.alloc(RESERVE_BYTES));
  } catch {
    // It keeps as much as fits.
  }
}

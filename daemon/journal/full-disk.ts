import { rmSync, statSync, writeFileSync } from 'node:fs';
import { errnoOf, messageOf } from '../../shared/domain/errors.ts';
import { reservePath } from '../../shared/node/home.ts';

/** Room that is kept free, so that a daemon can start on a full disk: `agentd prune` needs one. */
const RESERVE_BYTES = 64 * 1024;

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

/** An error from a thread has only its message. */
const isDiskFull = (error: unknown): boolean =>
  /^(?:ENOSPC|EDQUOT)\b/.test(errnoOf(error) === 'internal' ? messageOf(error) : `${errnoOf(error)}`);

export function describeStorageError(error: unknown): string {
  return isDiskFull(error)
    ? "The disk that holds agentd's home is full. Free some space (`agentd prune` removes ended agents), then try again."
    : `agentd's home cannot be written (${messageOf(error)}). Fix that, then try again.`;
}

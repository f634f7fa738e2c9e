import { setTimeout as sleep } from 'node:timers/promises';
import { AgentdError, errnoOf } from '../domain/errors.ts';
import { HAS_PROC, readStat } from '../node/processes/proc.ts';
import { openConnection } from './connection.ts';

const EXIT_TIMEOUT_MS = 15_000;
const POLL_MS = 10;

/** Stops the home's daemon, of whatever version, and waits for its process to go. Null when none ran. */
export async function stopDaemon(home: string): Promise<{ interrupted: string[] } | null> {
  const connection = await openConnection(home);
  if (!connection) return null;
  try {
    const { pid } = await connection.request('status', {});
    const stopped = await connection.request('stop', {});
    connection.close();
    await exitOf(pid);
    return stopped;
  } finally {
    connection.close();
  }
}

async function exitOf(pid: number): Promise<void> {
  const deadline = performance.now() + EXIT_TIMEOUT_MS;
  while (isAlive(pid)) {
    if (performance.now() > deadline) {
      throw new AgentdError('unavailable', `The daemon ended its agents but did not exit. End it: kill -9 ${pid}`);
    }
    await sleep(POLL_MS);
  }
}

/** A process holds its ports until its last thread ends. After that it is gone, even if nobody collects the zombie. */
export function isAlive(pid: number): boolean {
  if (HAS_PROC) return readStat(pid) !== null;
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errnoOf(error) !== 'ESRCH';
  }
}

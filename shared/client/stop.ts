import { setTimeout as sleep } from 'node:timers/promises';
import { AgentdError } from '../domain/errors.ts';
import { processIdentity } from '../node/processes/table.ts';
import { sayHello } from './connect.ts';
import { openConnection } from './connection.ts';

const EXIT_TIMEOUT_MS = 15_000;
const POLL_MS = 10;

/** Stops the home's daemon, of whatever version, and waits for its process to go. Null when none ran. */
export async function stopDaemon(home: string): Promise<{ interrupted: string[] } | null> {
  const connection = await openConnection(home);
  if (!connection) return null;
  try {
    // A daemon of another version refuses the greeting, but has heard who is asking.
    await sayHello(connection).catch(() => {});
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
  while (processIdentity(pid) !== null) {
    if (performance.now() > deadline) {
      throw new AgentdError('unavailable', `The daemon ended its agents but did not exit. End it: kill -9 ${pid}`);
    }
    await sleep(POLL_MS);
  }
}

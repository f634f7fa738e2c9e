import { MARK_PREFIX } from '../domain/process-scope.ts';
import { homeOf } from '../node/home.ts';
import { VERSION } from '../node/package.ts';
import type { DaemonStatus } from '../protocol/api.ts';
import { PROTOCOL_VERSION } from '../protocol/version.ts';
import { type Connection, openConnection } from './connection.ts';

export interface Client extends Connection {
  daemon: DaemonStatus;
  /** False when this client had to start the daemon. */
  wasRunning: boolean;
}

/** Connects to the daemon of the home that `env` names, starting it if need be. */
export async function connect(env: NodeJS.ProcessEnv): Promise<Client> {
  const { connection, wasRunning } = await reach(homeOf(env), env);
  return greet(connection, wasRunning);
}

export async function connectIfRunning(home: string): Promise<Client | null> {
  const connection = await openConnection(home);
  return connection && greet(connection, true);
}

/** Tells the daemon who is asking, by which it knows a command of one of its own agents. */
export function sayHello(connection: Connection): Promise<DaemonStatus> {
  const marks = Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value = '']) => (name.startsWith(MARK_PREFIX) ? [[name, value]] : [])),
  );
  return connection.request('hello', { protocol: PROTOCOL_VERSION, version: VERSION, pid: process.pid, marks });
}

async function greet(connection: Connection, wasRunning: boolean): Promise<Client> {
  try {
    const daemon = await sayHello(connection);
    return { ...connection, daemon, wasRunning };
  } catch (error) {
    connection.close();
    throw error;
  }
}

/** The state of the home's daemon, of whatever version, or null when none runs. */
export async function daemonStatus(home: string): Promise<DaemonStatus | null> {
  const connection = await openConnection(home);
  try {
    return (await connection?.request('status', {})) ?? null;
  } finally {
    connection?.close();
  }
}

async function reach(home: string, env: NodeJS.ProcessEnv) {
  const connection = await openConnection(home);
  if (connection) return { connection, wasRunning: true };
  const { startDaemon } = await import('./start.ts');
  return startDaemon(home, env);
}

import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

const SOCKET_NAME = 'agentd.sock';

/** Node silently cuts a socket's path at 108 bytes, or 104 on macOS. */
const LONGEST_SOCKET_PATH = 100;

export const homeOf = (env: NodeJS.ProcessEnv): string => resolve(env.AGENTD_HOME || join(homedir(), '.agentd'));

export const configPath = (home: string): string => join(home, 'config.toml');
export const indexPath = (home: string): string => join(home, 'index');
export const logsPath = (home: string): string => join(home, 'logs');
export const socketPath = (home: string): string => join(home, SOCKET_NAME);

/** Calls `bindOrConnect` with a path to the home's socket that is short enough, and valid only during the call. */
export function withSocketPath<T>(home: string, bindOrConnect: (path: string) => T): T {
  if (Buffer.byteLength(socketPath(home)) <= LONGEST_SOCKET_PATH) return bindOrConnect(socketPath(home));
  const shortcut = mkdtempSync('/tmp/agentd-');
  try {
    symlinkSync(home, join(shortcut, 'home'));
    return bindOrConnect(join(shortcut, 'home', SOCKET_NAME));
  } finally {
    rmSync(shortcut, { recursive: true });
  }
}

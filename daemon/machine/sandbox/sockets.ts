// A read-only mount does not stop a connection to a socket file, and Docker, systemd or D-Bus would run anything.
import { join } from 'node:path';
import { readProcFile } from '../../../shared/node/processes/proc.ts';

const SOCKET_PATHS = ['/run', '/var/run', '/var/snap/lxd/common/lxd/unix.socket', '/var/lib/incus/unix.socket'];
const USER_SOCKET_PATHS = ['.docker/run', '.docker/desktop', '.colima', '.lima', '.rd/docker.sock'];
const SOCKET_VARIABLES = ['XDG_RUNTIME_DIR', 'SSH_AUTH_SOCK', 'DOCKER_HOST', 'TMUX'];

/** The usual places, and every socket file that a program of this machine has open. An agent's own are in its own network. */
export function socketPathsOf(userHome: string, env: Record<string, string>): string[] {
  const named = SOCKET_VARIABLES.flatMap((name) => /^(?:unix:\/\/)?(\/[^,]+)/.exec(env[name] ?? '')?.[1] ?? []);
  const table = readProcFile('net/unix') ?? '';
  const open = Array.from(table.matchAll(/^(?:\S+ +){7}(\/(?!run\/).*)/gm), ([, path = '']) => path);
  return [...SOCKET_PATHS, ...USER_SOCKET_PATHS.map((place) => join(userHome, place)), ...named, ...open];
}

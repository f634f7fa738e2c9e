import { mkdir, realpath } from 'node:fs/promises';
import { delimiter, isAbsolute, join, resolve } from 'node:path';
import type { SandboxAccess } from '../../../shared/domain/workspace.ts';
import { expandTilde, followLinks, isInside } from '../../../shared/node/paths.ts';
import { READ_ONLY_SCRIPT } from '../../../shared/node/read-only-env.ts';
import { ripgrepFolder } from '../../../shared/node/ripgrep-folder.ts';
import { look } from '../../config/git-files.ts';
import { keyPathsIn, TMP } from '../../config/paths.ts';
import { runsLaterIn } from '../../config/runs-later.ts';
import { BASE_ARGUMENTS, findBubblewrap } from './bubblewrap.ts';
import { cachesOf, createCaches } from './caches.ts';
import { createGitSettings, type GitFolders, gitFoldersOf } from './git-folders.ts';
import { isTemporary, type Layout, mountArguments } from './mounts.ts';

/** A read-only mount does not stop a connection, and Docker, systemd or D-Bus would run anything. */
const SOCKET_PATHS = ['/run', '/var/run', '/var/snap/lxd/common/lxd/unix.socket', '/var/lib/incus/unix.socket'];
const USER_SOCKET_PATHS = ['.docker/run', '.docker/desktop', '.colima', '.lima', '.rd/docker.sock'];
const SOCKET_VARIABLES = ['XDG_RUNTIME_DIR', 'SSH_AUTH_SOCK', 'DOCKER_HOST', 'TMUX'];

/** Commands need these, and they often lead into the hidden /run. */
const SYSTEM_NEEDS = ['/etc/resolv.conf', '/run/current-system', '/run/opengl-driver'];

/** Whose commands are confined, in the paths of the machine where they run. */
export interface SandboxOwner {
  env: Record<string, string>;
  userHome: string;
  workspace: string;
  /** `sandbox.writable` in the settings. */
  writable: string[];
}

export interface SandboxSpec extends SandboxOwner {
  access: SandboxAccess;
  /** agentd's home on that machine. */
  home: string;
  cwd: string;
  /** The folder that stands in for /tmp. It is made if it is missing. */
  tmp: string;
  /** What to hide besides the user's keys and sockets. */
  hidden: string[];
  /** What may be read although it lies in a hidden folder. */
  shown: string[];
}

/** The path of a bubblewrap that works, or null. */
export async function findSandbox(owner: SandboxOwner): Promise<string | null> {
  const bubblewrap = await findBubblewrap(owner.env.PATH ?? '', writableAt(owner).places);
  return bubblewrap && !bubblewrap.failure ? bubblewrap.path : null;
}

/** The program and arguments that confine a command, and the git folders that the command can write. */
export async function confine(
  bubblewrap: string,
  spec: SandboxSpec,
): Promise<{ argv: string[]; gitFolders: string[] }> {
  const git = await gitFoldersOf(spec);
  const mayWrite = spec.access === 'workspace';
  if (mayWrite) await Promise.all([createCaches(writableAt(spec).caches), createGitSettings(git.owned)]);
  const argv = [bubblewrap, ...BASE_ARGUMENTS, ...(await mountArguments(await layoutOf(spec, git))), '--'];
  return { argv, gitFolders: mayWrite ? git.owned : [] };
}

/** Whether a command would find this path in the folder that stands in for /tmp. */
export const isInSandboxTmp = async (spec: SandboxSpec, path: string): Promise<boolean> =>
  isTemporary(await layoutOf(spec, await gitFoldersOf(spec)), path);

function writableAt({ env, userHome, workspace, writable }: SandboxOwner) {
  const caches = cachesOf(userHome, env);
  const extras = writable.map((path) => expandTilde(path, userHome));
  return { caches, extras, places: [workspace, ...caches, ...extras] };
}

async function layoutOf(spec: SandboxSpec, git: GitFolders): Promise<Layout> {
  const { caches, extras, places } = writableAt(spec);
  const { env, userHome, workspace } = spec;
  const mayWrite = spec.access === 'workspace';
  await mkdir(spec.tmp, { recursive: true, mode: 0o700 });
  // What lies inside a writable place is not named again, since a command could turn it into a link to anywhere.
  const outside = (paths: string[]) =>
    paths
      .filter((path) => isAbsolute(path))
      .map((path) => resolve(path))
      .filter((path) => !places.some((place) => isInside(place, path) && !isInside(path, place)));
  const needed = outside([
    userHome,
    READ_ONLY_SCRIPT,
    ...SYSTEM_NEEDS,
    ...(env.PATH ?? '').split(delimiter),
    ...(await ripgrepFolder()),
    ...extras,
  ]);
  return {
    shown: [workspace, ...git.writable, ...(git.shown ?? []), ...needed.filter((path) => path !== TMP), ...spec.shown],
    writable: mayWrite ? [workspace, ...git.writable, ...outside([...caches, ...extras])] : [],
    readOnly: [...git.readOnly, ...(mayWrite ? runsLaterIn(spec).filter((path) => look(path)) : [])],
    hidden: [...spec.hidden, ...keyPathsIn(userHome), ...socketPathsOf(userHome, env)],
    temporary: await realpath(spec.tmp),
    cwd: followLinks(spec.cwd),
  };
}

function socketPathsOf(userHome: string, env: Record<string, string>): string[] {
  const named = SOCKET_VARIABLES.flatMap((name) => /^(?:unix:\/\/)?(\/[^,]+)/.exec(env[name] ?? '')?.[1] ?? []);
  return [...SOCKET_PATHS, ...USER_SOCKET_PATHS.map((place) => join(userHome, place)), ...named];
}

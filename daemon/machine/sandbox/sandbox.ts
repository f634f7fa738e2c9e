import { mkdir, readdir, realpath } from 'node:fs/promises';
import { delimiter, isAbsolute, join, resolve } from 'node:path';
import { followLinks } from '../../../shared/node/follow-links.ts';
import { READ_ONLY_SCRIPT } from '../../../shared/node/read-only-env.ts';
import { ripgrepFolder } from '../../../shared/node/ripgrep-folder.ts';
import { isInside, keyPlacesIn, PROJECT_SETTINGS, userHomeOf, workspaceOf } from '../../config/paths.ts';
import { serverListsOf } from '../../policy/guarded.ts';
import type { Turn } from '../../runtime/turn.ts';
import { BASE_ARGUMENTS, findBubblewrap } from './bubblewrap.ts';
import { cachesOf, createCaches } from './caches.ts';
import { type GitFolders, gitFoldersOf } from './git-folders.ts';
import { isTemporary, type Layout, mountArguments } from './mounts.ts';
import { guardGitFolders } from './planted.ts';
import { sessionFolderOf, TMP, tmpFolderOf } from './tmp.ts';

/** A read-only mount does not stop a connection, and Docker, systemd or D-Bus would run anything. */
const SOCKET_PLACES = ['/run', '/var/run', '/var/snap/lxd/common/lxd/unix.socket', '/var/lib/incus/unix.socket'];
const USER_SOCKET_PLACES = ['.docker/run', '.docker/desktop', '.colima', '.lima', '.rd/docker.sock'];
const SOCKET_VARIABLES = ['XDG_RUNTIME_DIR', 'SSH_AUTH_SOCK', 'DOCKER_HOST', 'TMUX'];

/** These often lead into /run. */
const SYSTEM_NEEDS = ['/etc/resolv.conf', '/run/current-system', '/run/opengl-driver'];

/** Each is a mount, which slows every command. */
const MAX_OUTPUT_FOLDERS = 64;

/** `look` is for one read-only command of an agent that may write, so it sees the /tmp of that agent's other commands. */
export type Access = 'read-only' | 'look' | 'workspace';

/** What a sandbox is made of, on the machine where the command runs. */
export interface Site {
  env: Record<string, string>;
  userHome: string;
  workspace: string;
  cwd: string;
  /** `sandbox.writable` in the settings. */
  writable: string[];
  /** Beside the user's keys and sockets. */
  hidden: string[];
  shown(): Promise<string[]>;
  temporary(access: Access): Promise<string>;
  guardGit(folders: string[]): Promise<void>;
}

export async function hasSandbox(turn: Turn): Promise<boolean> {
  if (!turn.setting.config.sandbox.enabled) return false;
  return turn.processes.remote?.hasSandbox() ?? (await findSandbox(siteOf(turn))) !== null;
}

/** The program and arguments that confine a command, or null if there is no sandbox. A runner makes its own. */
export async function sandboxArgv(turn: Turn, access: Access): Promise<string[] | null> {
  if (turn.processes.remote)
    return (await hasSandbox(turn)) ? [access, tmpFolderOf(turn, access === 'read-only')] : null;
  return turn.setting.config.sandbox.enabled ? sandboxAt(siteOf(turn), access) : null;
}

const siteOf = (turn: Turn): Site => ({
  env: turn.setting.env,
  userHome: userHomeOf(turn),
  workspace: workspaceOf(turn),
  cwd: turn.agent.record.cwd,
  writable: turn.setting.config.sandbox.writable,
  hidden: [turn.services.home, ...serverListsOf(turn)],
  shown: async () => [...(await savedWorkOf(turn)), ...turn.setting.skills.opened],
  temporary: (access) => temporaryFolderOf(turn, access),
  guardGit: (folders) => guardGitFolders(turn, folders),
});

function writableAt({ env, userHome, workspace, writable }: Site) {
  const caches = cachesOf(userHome, env);
  const extras = writable.map((path) => path.replace(/^~(?=\/|$)/, () => userHome));
  return { caches, extras, places: [workspace, ...caches, ...extras] };
}

async function findSandbox(site: Site): Promise<string | null> {
  const bubblewrap = await findBubblewrap(site.env.PATH ?? '', writableAt(site).places);
  return bubblewrap && !bubblewrap.failure ? bubblewrap.path : null;
}

export async function sandboxAt(site: Site, access: Access): Promise<string[] | null> {
  const bubblewrap = await findSandbox(site);
  if (!bubblewrap) return null;
  const git = await gitFoldersOf(site.workspace);
  if (access === 'workspace') await Promise.all([createCaches(writableAt(site).caches), site.guardGit(git.owned)]);
  return [bubblewrap, ...BASE_ARGUMENTS, ...(await mountArguments(await layoutAt(site, access, git))), '--'];
}

/** Whether a sandboxed command of this turn would find that path in the session's /tmp. */
export async function isInOwnTmp(turn: Turn, path: string): Promise<boolean> {
  const { home } = turn.services;
  if ([home, followLinks(home)].some((folder) => isInside(folder, path)) || !(await hasSandbox(turn))) return false;
  const site = siteOf(turn);
  return isTemporary(await layoutAt(site, 'workspace', await gitFoldersOf(site.workspace)), path);
}

async function layoutAt(site: Site, access: Access, git: GitFolders): Promise<Layout> {
  const { caches, extras, places } = writableAt(site);
  const { env, userHome, workspace } = site;
  const mayWrite = access === 'workspace';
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
    shown: [workspace, ...git.writable, ...needed.filter((path) => path !== TMP), ...(await site.shown())],
    writable: mayWrite ? [workspace, ...git.writable, ...outside([...caches, ...extras])] : [],
    readOnly: [...git.readOnly, ...PROJECT_SETTINGS.map((name) => join(workspace, name))],
    hidden: [...site.hidden, ...keyPlacesIn(userHome), ...socketPlacesOf(userHome, env)],
    temporary: await site.temporary(access),
    cwd: followLinks(site.cwd),
  };
}

function socketPlacesOf(userHome: string, env: Record<string, string>): string[] {
  const named = SOCKET_VARIABLES.flatMap((name) => /^(?:unix:\/\/)?(\/[^,]+)/.exec(env[name] ?? '')?.[1] ?? []);
  return [...SOCKET_PLACES, ...USER_SOCKET_PLACES.map((place) => join(userHome, place)), ...named];
}

async function temporaryFolderOf(turn: Turn, access: Access): Promise<string> {
  const folder = tmpFolderOf(turn, access === 'read-only');
  await mkdir(folder, { recursive: true, mode: 0o700 });
  return realpath(folder);
}

/** Worktrees, and the session's output folders: its own first, then those of its latest children. */
async function savedWorkOf(turn: Turn): Promise<string[]> {
  const session = sessionFolderOf(turn);
  const near = [turn.agent.id, ...[...turn.agent.history.tasks.keys()].reverse()];
  const kinds = await Promise.all(
    ['subagents', 'swarms'].map(async (kind) => {
      const ids = await readdir(join(session, kind)).catch(() => []);
      const present = new Set(ids);
      const chosen = new Set([...near.filter((id) => present.has(id)), ...ids.slice(0, MAX_OUTPUT_FOLDERS)]);
      return [...chosen].slice(0, MAX_OUTPUT_FOLDERS).map((id) => join(session, kind, id, 'output'));
    }),
  );
  return [join(turn.services.home, 'worktrees'), join(session, 'output'), ...kinds.flat()];
}

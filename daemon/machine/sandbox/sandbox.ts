import { appendFileSync, mkdirSync, realpathSync } from 'node:fs';
import { mkdir, readdir } from 'node:fs/promises';
import { delimiter, dirname, relative, sep, isAbsolute, join, resolve } from 'node:path';
import type { DeniedPaths, SandboxAccess } from '../../../shared/domain/workspace.ts';
import { expandTilde, followLinks, isInside, resolved } from '../../../shared/node/paths.ts';
import { READ_ONLY_SCRIPT } from '../../../shared/node/read-only-env.ts';
import { ripgrepFolder } from '../../../shared/node/ripgrep-folder.ts';
import { outerFolders } from '../../../shared/node/work-folders.ts';
import { addWritablePlaces } from '../../../shared/node/writable-places.ts';
import { installationPaths } from '../../config/installation.ts';
import { look } from '../../config/git-files.ts';
import { keyPathsIn, TMP } from '../../config/paths.ts';
import { runsLaterIn } from '../../config/runs-later.ts';
import { BASE_ARGUMENTS, findBubblewrap } from './bubblewrap.ts';
import { cacheFolderOf, openCaches, type ProjectCaches } from './caches.ts';
import { createGitSettings, type GitFolders, gitFoldersOf } from './git-folders.ts';
import { hostsFileArguments } from './hosts-file.ts';
import { huskyCopies } from './husky.ts';
import { isTemporary, type Layout, mountArguments, type Replacement } from './mounts.ts';
import { socketPathsOf } from './sockets.ts';

/** Commands need these, and they often lead into the hidden /run. */
const SYSTEM_NEEDS = ['/run/current-system', '/run/opengl-driver'];
/** Without it, programs ask the name server on loopback, which is agentd's. */
const NAME_SERVERS = '/etc/resolv.conf';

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
  denied: DeniedPaths;
  /** Laid over all else, in this order. */
  replaced?: Replacement[];
}

/** The path of a bubblewrap that works, or null. */
export async function findSandbox(owner: SandboxOwner): Promise<string | null> {
  const bubblewrap = await findBubblewrap(owner.env.PATH ?? '', writableAt(owner).places);
  return bubblewrap && !bubblewrap.failure ? bubblewrap.path : null;
}

/** The program and arguments that confine a command. */
export async function confine(bubblewrap: string, spec: SandboxSpec): Promise<string[]> {
  const git = await gitFoldersOf(spec);
  if (spec.access === 'workspace') await createGitSettings(git.owned);
  const caches = spec.access !== 'read-only' ? await cachesFor(spec, git) : undefined;
  // Root could list a locked folder, and would find it empty.
  const powers = spec.denied.unreadable.some((path) => look(path)?.isDirectory())
    ? ['--cap-drop', 'CAP_DAC_OVERRIDE']
    : [];
  const variables = Object.entries(caches?.env ?? {}).flatMap((variable) => ['--setenv', ...variable]);
  const mounts = mountArguments(await layoutOf(spec, git, caches));
  return [
    bubblewrap,
    ...BASE_ARGUMENTS,
    ...powers,
    ...variables,
    ...mounts,
    ...hostsFileArguments(dirname(spec.tmp)),
    '--',
  ];
}

/** Whether a command would find this path in the folder that stands in for /tmp. */
export const isInSandboxTmp = async (spec: SandboxSpec, path: string): Promise<boolean> =>
  isTemporary(await layoutOf(spec, await gitFoldersOf(spec)), path);

/** Whether commands that may write have the real /tmp, in place of the session's. */
export const hasRealTmp = (owner: SandboxOwner): boolean => writableAt(owner).places.map(resolved).includes(TMP);

/** The worktrees of a repository are one project. */
const projectOf = ({ workspace }: SandboxSpec, git: GitFolders): string =>
  (git.shown?.[0] ?? git.writable[0] ?? workspace).replace(/\/\.git$/, '');

function cachesFor(spec: SandboxSpec, git: GitFolders): Promise<ProjectCaches> {
  const { extras, places } = writableAt(spec);
  // A runner hears of them only now.
  if (extras.length > 0) addWritablePlaces(spec.home, extras);
  return openCaches({ ...spec, places: places.map(resolved) }, projectOf(spec, git));
}

function writableAt({ userHome, workspace, writable }: SandboxOwner) {
  const extras = writable.map((path) => expandTilde(path, userHome));
  return { extras, places: [workspace, ...extras] };
}

async function layoutOf(spec: SandboxSpec, git: GitFolders, caches?: ProjectCaches): Promise<Layout> {
  const { extras, places } = writableAt(spec);
  const { env, userHome, workspace } = spec;
  const mayWrite = spec.access === 'workspace';
  if (!look(spec.tmp)) mkdirSync(spec.tmp, { recursive: true, mode: 0o700 });
  const emptyFile = join(dirname(spec.tmp), 'empty');
  if (!look(emptyFile)) appendFileSync(emptyFile, '');
  const runsLater = mayWrite ? runsLaterIn(spec) : [];
  const cacheFolder = cacheFolderOf(spec.home, projectOf(spec, git));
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
    shown: [
      workspace,
      ...git.writable,
      ...(git.shown ?? []),
      cacheFolder,
      ...needed.filter((path) => path !== TMP),
      ...spec.shown,
    ],
    writable: mayWrite ? [workspace, ...git.writable, cacheFolder, ...outside(extras)] : [],
    replaced: [
      ...(caches?.replaced ?? []).map((cache) => ({ ...cache, isReadOnly: !mayWrite })),
      ...(await huskyCopies(runsLater, workspace, dirname(spec.tmp))),
      ...(spec.replaced ?? []),
    ],
    locked: spec.denied.unreadable,
    readOnly: [
      ...spec.denied.unwritable,
      ...git.readOnly,
      ...outerFolders(spec.home),
      ...(caches && mayWrite ? await programsIn(spec, caches) : []),
      ...runsLater.filter((path) => look(path)),
    ],
    hidden: [
      ...spec.denied.unreadable,
      ...spec.hidden,
      ...keyPathsIn(userHome, env),
      ...socketPathsOf(userHome, env),
      NAME_SERVERS,
    ],
    temporary: realpathSync.native(spec.tmp),
    emptyFile,
    cwd: followLinks(spec.cwd),
  };
}

/** What lies in a writable place, though agentd or the user runs it outside the sandbox. */
async function programsIn(spec: SandboxSpec, { originals }: ProjectCaches): Promise<string[]> {
  const { env, userHome } = spec;
  const places = writableAt(spec).places.map(resolved);
  const installed = installationPaths().filter((path) => places.some((place) => path.startsWith(place + sep)));
  if (!places.some((place) => isInside(place, userHome))) return installed;

  // Only what exists can be made read-only.
  const onPath = (env.PATH ?? '').split(delimiter).filter((folder) => folder.startsWith(`${env.HOME}/.`));
  const tops = onPath.map((folder) => relative(env.HOME ?? '', folder).replace(/\/.*/, ''));
  await Promise.allSettled(tops.map((name) => mkdir(join(userHome, name))));
  const hidden = (await readdir(userHome)).filter((name) => name.startsWith('.')).map((name) => join(userHome, name));
  return [...installed, ...[...hidden, ...originals].filter((path) => !places.includes(path))];
}

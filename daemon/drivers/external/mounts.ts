// What an external agent finds in the user's home folder, in place of its state and that of other products.
import { existsSync, lstatSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import { statePath } from '../../../shared/node/home.ts';
import { isInside, resolved } from '../../../shared/node/paths.ts';
import { sha256 } from '../../../shared/node/secrets.ts';
import type { External } from '../../config/external/load.ts';
import { entriesIn } from '../../config/git-files.ts';
import type { Replacement } from '../../machine/sandbox/mounts.ts';
import { pathPattern, rulesAbout } from '../../policy/rules.ts';
import { gateOf } from '../../runtime/call-gate.ts';
import type { Turn } from '../../runtime/turn.ts';
import { ownDenyRules, workspaceOf } from '../../runtime/workspace.ts';

const MAX_FOLDERS_SEARCHED = 200;

/** Each of its `state` folders is one of this agent's, with the user's settings and login mounted in it. */
export async function mountsFor(turn: Turn, { name, state, settings, login }: External): Promise<Replacement[]> {
  const folders = state.map((path) => ({
    path: resolved(path),
    source: statePath(turn.agent.record.dir, `${basename(path)}-${sha256(path).slice(0, 8)}`),
  }));
  const workspace = workspaceOf(turn);
  // Git would find the files of such a folder deleted.
  const around = folders.find(({ path }) => isInside(path, workspace) || isInProject(turn, path));
  if (around)
    throw new AgentdError(
      'usage',
      `${name} keeps its state in ${around.path}, so it cannot work in ${workspace}. Pass --worktree, or another --cwd.`,
    );
  try {
    for (const { path, source } of folders)
      for (const each of [path, source]) await mkdir(each, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new AgentdError('config', `A folder in the state of ${name} cannot be made: ${messageOf(error)}`);
  }

  const shown: Replacement[] = [];
  const readOnly = settings.flatMap(matchesOf);
  const anchors = { workspace, userHome: turn.run.userHome };
  const { unreadable } = await gateOf(turn).sandbox.deniedPaths();
  const isDenied = (tool: string, path: string) =>
    rulesAbout(ownDenyRules(turn), tool).some(({ pattern }) => pattern && pathPattern(pattern, anchors).test(path));
  // A mount covers those that were made inside it before.
  for (const named of [...new Set([...readOnly, ...login])].toSorted((a, b) => a.length - b.length)) {
    const [path, source] = [join(resolved(dirname(named)), basename(named)), resolved(named)];
    const isReadOnly = readOnly.includes(named) || isDenied('Edit', source);
    const own = folders.findLast((folder) => isInside(folder.path, path));
    if (own) await clearWay(own.source, join(own.source, relative(own.path, path)));
    // Nothing can be covered inside such a mount.
    if (!existsSync(source) || isDenied('Read', source) || unreadable.some((each) => isInside(source, each))) continue;
    shown.push({ path: own ? path : source, source, isReadOnly });
  }
  return [...folders, ...shown];
}

function isInProject(turn: Turn, path: string): boolean {
  const workspace = workspaceOf(turn);
  return isInside(workspace, resolved(path)) && !isInside(workspace, turn.run.userHome);
}

/** Any product's settings may be links into the workspace, if that is a repository of dotfiles. */
export function settingsInWorkspace(turn: Turn): string[] {
  const found = [...turn.run.externals.values()].flatMap(({ settings }) => {
    const paths = settings.flatMap(matchesOf);
    const links = [...paths];
    // Nearest the top first, since a folder of plugins can be huge.
    for (const folder of paths) {
      for (const entry of paths.length < MAX_FOLDERS_SEARCHED ? entriesIn(folder) : []) {
        if (entry.isSymbolicLink()) links.push(join(folder, entry.name));
        else if (entry.isDirectory()) paths.push(join(folder, entry.name));
      }
    }
    return links.filter(existsSync).map(resolved);
  });
  const workspace = workspaceOf(turn);
  return [...new Set(found)].filter((path) => path !== workspace && isInside(workspace, path));
}

/** Those of other products hold their keys and the user's conversations. */
export function foreignState(turn: Turn, own: External): string[] {
  const needed = [workspaceOf(turn), own.command, resolved(own.command), ...own.state, ...own.settings];
  return [...turn.run.externals.values()]
    .flatMap(({ state }) => state)
    .filter(
      (folder) =>
        !isInProject(turn, folder) && !needed.some((path) => isInside(folder, path) || isInside(path, folder)),
    );
}

/** A last part that begins with `*` stands for each entry whose name ends as it does. */
function matchesOf(path: string): string[] {
  const [folder, pattern] = [dirname(path), basename(path)];
  if (!pattern.startsWith('*')) return [path];
  return entriesIn(folder).flatMap(({ name }) => (name.endsWith(pattern.slice(1)) ? join(folder, name) : []));
}

/** In an earlier turn it may have put a link where something is to be mounted, or written settings for itself. */
async function clearWay(root: string, path: string): Promise<void> {
  if (path === root) return;
  let at = root;
  for (const name of relative(root, path).split('/')) {
    at = join(at, name);
    if (at === path || !lstatSync(at, { throwIfNoEntry: false })?.isDirectory())
      return rm(at, { recursive: true, force: true });
  }
}

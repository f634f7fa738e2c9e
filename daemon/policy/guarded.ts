// Files that a tool asks about even in `auto`.
import { basename, dirname } from 'node:path';
import { isSavedOutput, sessionsPath, worktreesPath } from '../../shared/node/home.ts';
import { followLinks, isInside, patternBelow, resolved } from '../../shared/node/paths.ts';
import { isGitFolder, look } from '../config/git-files.ts';
import { installationPaths } from '../config/installation.ts';
import { serverListsIn } from '../config/paths.ts';
import { gitPathsOf, settingsOf } from '../config/runs-later.ts';
import { nameInTmp, type Policy } from './policy.ts';

const SECRET_FILE =
  /\/(?:\.env(?:\.(?!(?:example|sample|template|dist)$)[^/]+|rc)?|id_(?:rsa|dsa|ecdsa|ed25519)|[^/]+\.(?:pem|key|p12))$|^\/proc\/.*\/environ$/i;
const GIT_HOOKS = /\/\.git\/(?:.*\/)?hooks(?:\/|$)/i;
const GIT_FOLDER = /\/\.git(?:\/|$)/i;

/** What makes this resolved path one to ask about, or null. */
export function guardOn(policy: Policy, path: string, access: 'read' | 'edit'): string | null {
  if (SECRET_FILE.test(path) || policy.keyPaths.some((keys) => covers(keys, path))) return 'may hold secrets';
  if (access === 'edit' ? decidesForGit(policy, path) : GIT_HOOKS.test(path)) return 'decides what git runs';
  if (access === 'edit' && isAmong(settingsOf(policy), path)) return 'decides what other programs run';
  if (access === 'edit' && installationPaths().some((place) => covers(place, path)))
    return "is part of agentd's own installation";
  const home = followLinks(policy.home);
  const isHiddenAtHome =
    isInside(policy.workspace, policy.userHome) && fold(path).startsWith(fold(`${policy.userHome}/.`));
  if (access === 'edit' && isHiddenAtHome && !covers(home, path))
    return 'is among the settings and programs in your home folder';
  if (!covers(home, path) || isInside(worktreesPath(home), path) || nameInTmp(policy, path)) return null;
  const isOpen = isSkillFile(policy, path) || isSavedOutput(sessionsPath(home, basename(policy.session)), path);
  return access === 'read' && isOpen ? null : "is in agentd's own home";
}

/** Letter case is ignored, as it is by the file systems of macOS, to which a repository may also travel. */
const covers = (place: string, path: string): boolean => `${fold(path)}/`.startsWith(`${fold(place)}/`);

/** By way of upper case, so that `ſ` is an `s`, as it is there. */
const fold = (path: string): string => path.normalize().toUpperCase().toLowerCase();

const isAmong = (places: string[], path: string): boolean =>
  places.some(
    (place) =>
      covers(place, path) || ((look(place) || look(dirname(place))?.isSymbolicLink()) && covers(resolved(place), path)),
  );

function decidesForGit(policy: Policy, path: string): boolean {
  // A file named HEAD can make a repository of any folder.
  if (GIT_FOLDER.test(path) || /\/HEAD$/i.test(path)) return true;
  for (let at = dirname(path); at !== dirname(at); at = dirname(at)) if (isGitFolder(at)) return true;
  return [policy.workspace, dirname(path)].some((folder) => isAmong(gitPathsOf(folder, policy), path));
}

const isSkillFile = ({ skillFolders }: Policy, path: string): boolean =>
  skillFolders.some((folder) => isInside(folder, path)) &&
  !serverListsIn(skillFolders).some((list) => covers(list, path));

/** Patterns for the guarded files that a search from `root` would come across. */
export function guardedBelow({ home, keyPaths, skillFolders }: Policy, root: string): string[] {
  const folders = [...[home, ...serverListsIn(skillFolders)].map(followLinks), ...keyPaths];
  return [SECRET_FILE.source, ...folders.filter((folder) => isInside(root, folder)).map(patternBelow)];
}

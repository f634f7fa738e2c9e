// Files that a tool asks about even in `auto`.
import { basename, dirname, join } from 'node:path';
import { isCachedFile, isSavedOutput, sessionsPath } from '../../shared/node/home.ts';
import { followLinks, isInside, patternBelow, resolved } from '../../shared/node/paths.ts';
import { isInWorktrees, ownFolders } from '../../shared/node/work-folders.ts';
import { isGitFolder, look, smallFile } from '../config/git-files.ts';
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
  const why = access === 'edit' ? whyItRunsLater(policy, path) : GIT_HOOKS.test(path) && 'decides what git runs';
  if (why) return why;
  const home = followLinks(policy.home);
  // A workspace such as the user's home folder holds them all.
  const holdsWorktrees = isInside(policy.workspace, path) && !isInWorktrees(home, policy.workspace);
  if (access === 'edit' && holdsWorktrees && isInWorktrees(home, path)) return "is in another agent's worktree";
  if (!ownFolders(home).some((own) => covers(own, path)) || isInWorktrees(home, path) || nameInTmp(policy, path))
    return null;
  const isOpen =
    isCachedFile(home, path) ||
    isSkillFile(policy, path) ||
    isSavedOutput(sessionsPath(home, basename(policy.session)), path);
  return access === 'read' && isOpen ? null : "is in agentd's own home";
}

/** Why a change to this path could run a program outside the sandbox, or null. */
export function whyItRunsLater(policy: Policy, path: string): string | null {
  if (decidesForGit(policy, path)) return 'decides what git runs';
  if (isAmong(settingsOf(policy), path)) return 'decides what other programs run';
  if (installationPaths().some((place) => covers(place, path))) return "is part of agentd's own installation";
  const { workspace, userHome, home } = policy;
  const isHiddenAtHome = isInside(workspace, userHome) && fold(path).startsWith(fold(`${userHome}/.`));
  return isHiddenAtHome && !covers(followLinks(home), path)
    ? 'is among the settings and programs in your home folder'
    : null;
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
  for (let at = dirname(path); at !== dirname(at); at = dirname(at)) if (isGitFolder(at) || hasHead(at)) return true;
  return [policy.workspace, dirname(path)].some((folder) => isAmong(gitPathsOf(folder, policy), path));
}

/** A few more files would make it a git folder. */
function hasHead(folder: string): boolean {
  const head = join(folder, 'HEAD');
  return look(head)?.isSymbolicLink() || /^(?:ref:|[0-9a-f]{40})/i.test(smallFile(head) ?? '');
}

const isSkillFile = ({ skillFolders }: Policy, path: string): boolean =>
  skillFolders.some((folder) => isInside(folder, path)) &&
  !serverListsIn(skillFolders).some((list) => covers(list, path));

/** Patterns for the guarded files that a search from `root` would come across. */
export function guardedBelow({ home, keyPaths, skillFolders }: Policy, root: string): string[] {
  const folders = [...ownFolders(home), ...serverListsIn(skillFolders).map(followLinks), ...keyPaths];
  return [SECRET_FILE.source, ...folders.filter((folder) => isInside(root, folder)).map(patternBelow)];
}

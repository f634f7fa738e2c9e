// Files that a tool asks about even in `auto`.
import { basename, join } from 'node:path';
import { isSavedOutput, sessionsPath, worktreesPath } from '../../shared/node/home.ts';
import { followLinks, isInside, patternBelow } from '../../shared/node/paths.ts';
import { PROJECT_SETTINGS, serverListsIn } from '../config/paths.ts';
import { nameInTmp, type Policy } from './policy.ts';

const SECRET_FILE =
  /\/(?:\.env(?:\.(?!(?:example|sample|template|dist)$)[^/]+|rc)?|id_(?:rsa|dsa|ecdsa|ed25519)|[^/]+\.(?:pem|key|p12))$|^\/proc\/.*\/environ$/i;
const GIT_HOOKS = /\/\.git\/(?:.*\/)?hooks(?:\/|$)/i;
const GIT_FOLDER = /\/\.git(?:\/|$)/i;

/** What makes this resolved path one to ask about, or null. */
export function guardOn(policy: Policy, path: string, access: 'read' | 'edit'): string | null {
  if (SECRET_FILE.test(path) || policy.keyPaths.some((keys) => path === keys || path.startsWith(`${keys}/`)))
    return 'may hold secrets';
  if ((access === 'edit' ? GIT_FOLDER : GIT_HOOKS).test(path)) return 'decides what git runs';
  if (access === 'edit' && PROJECT_SETTINGS.some((name) => isInside(join(policy.workspace, name), path)))
    return 'decides what agents run';
  const home = followLinks(policy.home);
  if (!isInside(home, path) || isInside(worktreesPath(home), path) || nameInTmp(policy, path)) return null;
  const isOpen = isSkillFile(policy, path) || isSavedOutput(sessionsPath(home, basename(policy.session)), path);
  return access === 'read' && isOpen ? null : "is in agentd's own home";
}

const isSkillFile = ({ skillFolders }: Policy, path: string): boolean =>
  skillFolders.some((folder) => isInside(folder, path)) && !serverListsIn(skillFolders).includes(path);

/** Patterns for the guarded files that a search from `root` would come across. */
export function guardedBelow({ home, keyPaths, skillFolders }: Policy, root: string): string[] {
  const folders = [...[home, ...serverListsIn(skillFolders)].map(followLinks), ...keyPaths];
  return [SECRET_FILE.source, ...folders.filter((folder) => isInside(root, folder)).map(patternBelow)];
}

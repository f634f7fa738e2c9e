// Files that a tool asks about even in `auto`.
import { join } from 'node:path';
import { followLinks } from '../../shared/node/follow-links.ts';
import { isInside, keyPlacesOf, PROJECT_SETTINGS, workspaceOf } from '../config/paths.ts';
import { nameInTmp } from '../machine/sandbox/tmp.ts';
import type { Turn } from '../runtime/turn.ts';

const SECRET_FILE =
  /\/(?:\.env(?:\.(?!(?:example|sample|template|dist)$)[^/]+|rc)?|id_(?:rsa|dsa|ecdsa|ed25519)|[^/]+\.(?:pem|key|p12))$|^\/proc\/.*\/environ$/i;
const GIT_HOOKS = /\/\.git\/(?:.*\/)?hooks(?:\/|$)/i;
const GIT_FOLDER = /\/\.git(?:\/|$)/i;
const SAVED_OUTPUT = /^\/(?:subagents\/\w+\/)?output(?:\/|$)/;

const keyPlaces = new WeakMap<Turn['setting'], string[]>();

/** Resolved once for a run, since that would be a fifth of every read. */
function realKeyPlaces(turn: Turn): string[] {
  const places = keyPlaces.get(turn.setting) ?? keyPlacesOf(turn).map(followLinks);
  keyPlaces.set(turn.setting, places);
  return places;
}

/** What makes this resolved path one to ask about, or null. */
export function guardOn(turn: Turn, path: string, access: 'read' | 'edit'): string | null {
  if (SECRET_FILE.test(path) || realKeyPlaces(turn).some((place) => path === place || path.startsWith(`${place}/`)))
    return 'may hold secrets';
  if ((access === 'edit' ? GIT_FOLDER : GIT_HOOKS).test(path)) return 'decides what git runs';
  if (access === 'edit' && PROJECT_SETTINGS.some((name) => isInside(join(workspaceOf(turn), name), path)))
    return 'decides what agents run';
  const home = followLinks(turn.services.home);
  if (!isInside(home, path) || isInside(join(home, 'worktrees'), path) || nameInTmp(turn, path)) return null;
  if (access === 'read' && isSkillFile(turn, path)) return null;
  const session = join(home, 'sessions', turn.agent.record.sessionId);
  const isOutput = access === 'read' && isInside(session, path) && SAVED_OUTPUT.test(path.slice(session.length));
  return isOutput ? null : "is in agentd's own home";
}

/** A plugin's list of servers may hold their tokens. */
export const serverListsOf = ({ setting }: Turn): string[] =>
  setting.skills.opened.map((folder) => join(folder, '.mcp.json'));

const isSkillFile = (turn: Turn, path: string): boolean =>
  turn.setting.skills.opened.some((folder) => isInside(folder, path)) && !serverListsOf(turn).includes(path);

/** Patterns for the guarded files that a search from `root` would come across. */
export function guardedBelow(turn: Turn, root: string): string[] {
  const folders = [turn.services.home, ...keyPlacesOf(turn), ...serverListsOf(turn)]
    .map(followLinks)
    .filter((folder) => isInside(root, folder));
  const escaped = folders.map((folder) => `^${folder.replace(/[^\w/]/g, '\\$&')}(?:/|$)`);
  return [SECRET_FILE.source, ...escaped];
}

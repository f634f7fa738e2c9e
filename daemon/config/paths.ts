// The places that permissions and the sandbox both speak of.
import { homedir } from 'node:os';
import { join, relative, sep } from 'node:path';
import { followLinks } from '../../shared/node/follow-links.ts';
import { foldersFromRepositoryRoot } from '../../shared/node/repository.ts';
import type { Turn } from '../runtime/turn.ts';

/** Under the user's home. */
const KEY_PLACES = [
  '.ssh',
  '.gnupg',
  '.aws',
  '.azure',
  '.kube',
  '.docker/config.json',
  '.netrc',
  '.git-credentials',
  '.pypirc',
  '.password-store',
  '.cargo/credentials.toml',
  '.cache/huggingface/token',
  '.config/gcloud',
  '.config/gh',
  '.local/share/keyrings',
  '.claude/.credentials.json',
  '.codex/auth.json',
  '.kimi-code/credentials',
  '.local/share/opencode/auth.json',
  // A browser's profile holds cookies, and in its history the address of the web page.
  '.mozilla',
  '.config/mozilla',
  '.config/chromium',
  '.config/google-chrome',
  '.config/microsoft-edge',
  '.config/BraveSoftware',
  'snap/firefox',
  'snap/chromium',
  '.var/app',
];

/** In a project, these name programs that agentd or another agent would start outside the sandbox. */
export const PROJECT_SETTINGS = [
  '.agentd',
  '.mcp.json',
  '.claude/settings.json',
  '.claude/settings.local.json',
  '.codex/config.toml',
];

export const isInside = (folder: string, path: string): boolean => relative(folder, path).split(sep)[0] !== '..';

export const userHomeOf = ({ setting }: Turn): string => followLinks(setting.env.HOME || homedir());

/** A path as a command names it, which may begin with `~` or `$HOME`. */
export const withHome = (path: string, userHome: string): string =>
  path.replace(/^(?:~|\$HOME|\$\{HOME\})\/(.*)/, (_, rest) => join(userHome, rest));

export const keyPlacesIn = (userHome: string): string[] => KEY_PLACES.map((place) => join(userHome, place));

export const keyPlacesOf = (turn: Turn): string[] => keyPlacesIn(userHomeOf(turn));

export const workspaceOf = (turn: Turn): string => workspaceAt(turn.agent.record.cwd, userHomeOf(turn));

/** The repository that it works in, else its folder. A repository of dotfiles must not open up the whole home. */
export function workspaceAt(folder: string, userHome: string): string {
  const cwd = followLinks(folder);
  const [root = cwd] = foldersFromRepositoryRoot(cwd) ?? [];
  return isInside(root, userHome) ? cwd : root;
}

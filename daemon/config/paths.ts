// The paths that both permissions and the sandbox need.
import { isAbsolute, join } from 'node:path';
import { expandTilde, foldersFromRepositoryRoot, followLinks, isInside } from '../../shared/node/paths.ts';

/** Where keys and logins are kept, under the user's home folder. */
const KEY_PATHS = [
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
  '.gemini/oauth_creds.json',
  '.gemini/gemini-credentials.json',
  '.kimi-code/credentials',
  '.local/share/opencode/auth.json',
  // A browser's profile holds cookies, and in its history the address of the web page.
  '.mozilla',
  '.config/mozilla',
  '.config/chromium',
  '.config/google-chrome',
  '.config/microsoft-edge',
  '.config/BraveSoftware',
  '.config/vivaldi',
  'snap/firefox',
  'snap/chromium',
  '.var/app',
  // The same on macOS.
  'Library/Keychains',
  'Library/Cookies',
  'Library/Safari',
  'Library/Containers/com.apple.Safari',
  ...['Google/Chrome', 'Chromium', 'Firefox', 'Microsoft Edge', 'BraveSoftware', 'Arc', 'Vivaldi'].map(
    (browser) => `Library/Application Support/${browser}`,
  ),
];

type Env = Record<string, string | undefined>;

/** Where Claude Code keeps the user's settings and login. */
export function claudeFolderOf(userHome: string, env: Env): string {
  const chosen = expandTilde(env.CLAUDE_CONFIG_DIR ?? '', userHome);
  return isAbsolute(chosen) ? chosen : join(userHome, '.claude');
}

export const keyPathsIn = (userHome: string, env: Env = {}): string[] => [
  ...new Set([
    ...KEY_PATHS.map((path) => join(userHome, path)),
    join(claudeFolderOf(userHome, env), '.credentials.json'),
  ]),
];

/** The repository that holds `folder`, else the folder. A dotfiles repository must not open up the home folder. */
export function workspaceAt(folder: string, userHome: string): string {
  const cwd = followLinks(folder);
  const [root = cwd] = foldersFromRepositoryRoot(cwd) ?? [];
  return isInside(root, userHome) ? cwd : root;
}

/** In the sandbox, a folder of the session is mounted here. */
export const TMP = '/tmp';

/** At the root of a repository, it names the ignored files that worktrees get. */
export const INCLUDE_FILE = '.worktreeinclude';

/** A plugin's list of MCP servers may hold their tokens, though its skills may be read. */
export const serverListsIn = (skillFolders: string[]): string[] =>
  skillFolders.map((folder) => join(folder, '.mcp.json'));

// The paths that decide what programs outside the sandbox run unasked. File tools, the sandbox and the watch all go by these.
import { basename, dirname, join, resolve } from 'node:path';
import { configPath, workflowsPath } from '../../shared/node/home.ts';
import { expandTilde, foldersFromRepositoryRoot, isInside, resolved } from '../../shared/node/paths.ts';
import { configFilesOf, entriesIn, gitFolderAt, look, pointedTo, settingsIn, type User } from './git-files.ts';
import { claudeFolderOf } from './paths.ts';

const words = (text: string): string[] => text.trim().split(/\s+/);

/** In a project, these name programs that agentd, another agent or an editor would start. */
const PROJECT_SETTINGS = words(`
  .agentd .mcp.json .claude/settings.json .claude/settings.local.json .claude/hooks .claude/workflows
  .codex/config.toml .codex/hooks.json .codex/rules .kimi-code/mcp.json .kimi-code/local.toml
  .gemini/settings.json .gemini/.env .gemini/hooks .gemini/policies .gemini/extensions
  .cursor/mcp.json .cursor/hooks.json .cursor/hooks .github/hooks .windsurf/hooks.json
  opencode.json opencode.jsonc .opencode/opencode.json .opencode/opencode.jsonc .opencode/package.json
  .opencode/plugin .opencode/plugins .opencode/tool .opencode/tools
  .vscode/settings.json .vscode/tasks.json .vscode/mcp.json .zed/settings.json`);

/** In the home folder, what a login, a shell, an editor or an agent runs as it starts. */
const START_UP = words(`
  .profile .bashrc .bashrc.d .bash_profile .bash_login .bash_logout .bash_aliases .bash_completion
  .zshenv .zprofile .zshrc .zlogin .zlogout .oh-my-zsh .cshrc .tcshrc .login .kshrc .config/fish .config/nushell
  .xprofile .xinitrc .xsession .xsessionrc .pam_environment .config/environment.d .config/autostart .config/systemd
  .local/share/systemd .local/share/applications .local/share/bash-completion Library/LaunchAgents bin .local/bin
  .ssh .tmux.conf .config/tmux .vimrc .vim .config/nvim .emacs .emacs.d .config/direnv .config/husky .huskyrc
  .cargo/env .cargo/bin .cargo/config.toml .npmrc .claude.json .claude/plugins .config/opencode .config/Code/User`);

const HOOK_NAMES = words(`
  applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg post-commit
  pre-rebase post-checkout post-merge pre-push pre-auto-gc post-rewrite post-index-change reference-transaction`);

const MAX_HOOK_PATHS = 64;
const MAX_LINKS = 64;

export interface Place extends User {
  workspace: string;
  /** Other programs read their settings in the folder where they are started, which may be this one. */
  cwd?: string;
}

/** All of them for a workspace, whether or not they exist. */
export const runsLaterIn = (place: Place): string[] => [...settingsOf(place), ...gitPathsOf(place.workspace, place)];

/** Those that have nothing to do with git. */
export function settingsOf({ workspace, userHome, env, cwd = workspace }: Place): string[] {
  const holdsStartUp = isInside(workspace, userHome) || /^\/(?:\.|Library)/.test(workspace.slice(userHome.length));
  const startUp = holdsStartUp ? START_UP.map((name) => join(userHome, name)) : [];
  // What agentd takes the user's hooks and workflows from may be links into a repository of dotfiles.
  const home = env.AGENTD_HOME || join(userHome, '.agentd');
  const workflows = [home, join(userHome, '.claude'), join(workspace, '.agentd'), join(workspace, '.claude')].map(
    (folder) => workflowsPath(folder),
  );
  const followed = [
    join(claudeFolderOf(userHome, env), 'settings.json'),
    join(userHome, '.claude/workflows'),
    ...[configPath(home), ...workflows].filter((path) => look(path)?.isSymbolicLink()),
    ...workflows.flatMap(linksIn).filter((path) => /\.m?js$/i.test(path)),
  ].map(resolved);
  const users = [...startUp, ...followed].filter((path) => path !== workspace && isInside(workspace, path));
  const folders = [workspace];
  for (let at = cwd; at !== workspace && isInside(workspace, at); at = dirname(at)) folders.push(at);
  return [...new Set([...folders.flatMap((folder) => PROJECT_SETTINGS.map((name) => join(folder, name))), ...users])];
}

/** The configuration files and the hooks of the repository that holds `folder`. Every `includeIf` counts as true. */
export function gitPathsOf(folder: string, { userHome, env }: User): string[] {
  const [root = folder] = foldersFromRepositoryRoot(folder) ?? [];
  const own = gitFolderAt(root);
  const common = own && (pointedTo(join(own, 'commondir')) ?? own);
  const repository = own && common ? [join(common, 'config'), join(own, 'config.worktree')] : [];
  const files = configFilesOf(repository, { userHome, env });
  const hooks = new Set(common ? [join(common, 'hooks')] : []);
  for (const { key, value } of files.flatMap(settingsIn))
    if (key === 'core.hookspath' && value && hooks.size < MAX_HOOK_PATHS)
      hooks.add(resolve(root, expandTilde(value, userHome)));
  return [...files, ...[...hooks].flatMap((at) => hookPathsOf(at, root))];
}

const linksIn = (folder: string): string[] =>
  entriesIn(folder)
    .filter((entry) => entry.isSymbolicLink())
    .slice(0, MAX_LINKS)
    .map(({ name }) => join(folder, name));

function hookPathsOf(folder: string, root: string): string[] {
  if (isInside(folder, root)) return HOOK_NAMES.map((name) => join(folder, name));
  // Each of husky's hooks, which are in `_`, runs its namesake in the folder above.
  const isHusky = basename(folder) === '_' && dirname(folder) !== root;
  const scripts = linksIn(folder).map(resolved);
  return [...(isHusky ? [dirname(folder)] : []), folder, ...scripts.filter((path) => !isInside(path, root))];
}

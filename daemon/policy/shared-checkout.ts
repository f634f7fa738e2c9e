// Keeps one agent's git command from taking away what others are working on.
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { privateFolderOf } from '../../shared/node/home.ts';
import { followLinks, resolved } from '../../shared/node/paths.ts';
import { workspaceAt } from '../config/paths.ts';
import type { Policy } from './policy.ts';
import type { Analysis } from './shell/analysis.ts';

const OTHERS_NAMED = 3;

/** Cheaper than the grammar, and true of every script in which that could find a `discards`. */
export const mayDiscard = (script: string): boolean => {
  const bare = script.replace(/['"\\]/g, '');
  return bare.includes('git') && /stash|reset|checkout|restore|clean|switch/.test(bare);
};

export function whyOthersLose(policy: Policy, command: Analysis['discards'], cwd: string): string | null {
  if (!command) return null;
  // The worktrees that the user has linked to a repository share its stashes. One that agentd made has its own.
  const sharedPartOf = command === 'stash' ? commonFolderOf : (workspace: string) => workspace;
  const runsIn = workspaceAt(resolved(resolve(policy.cwd, cwd)), policy.userHome);
  const atRisk = [policy.workspace, runsIn].map(sharedPartOf);
  const others = policy.others().filter(({ workspace }) => atRisk.includes(sharedPartOf(workspace)));
  if (others.length === 0) return null;
  const names = others
    .slice(0, OTHERS_NAMED)
    .map(({ id }) => id)
    .join(', ');
  const shared = command === 'stash' ? 'this repository and its stash' : 'this checkout';
  return `git ${command} is refused, since other running agents share ${shared} (${names}) and could lose their work. Undo your own changes with Edit, and see old versions with git show or git diff.`;
}

/** In a linked worktree, `.git` is a file that points into the main one's `.git/worktrees`. */
function commonFolderOf(workspace: string): string {
  const git = join(workspace, '.git');
  try {
    const own = resolve(workspace, readFileSync(git, 'utf8').replace('gitdir:', '').trim());
    if (own === privateFolderOf(workspace)) return own;
    return followLinks(own.replace(/\/worktrees\/[^/]+$/, ''));
  } catch {
    return git;
  }
}

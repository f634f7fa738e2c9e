// Keeps one agent's git command from taking away what others are working on.
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isSwarmId } from '../../shared/domain/swarm.ts';
import { followLinks } from '../../shared/node/follow-links.ts';
import { userHomeOf, workspaceAt, workspaceOf } from '../config/paths.ts';
import type { Turn } from '../runtime/turn.ts';
import { resolved } from './judge-file.ts';
import type { Analysis } from './shell/analysis.ts';

const OTHERS_NAMED = 3;

/** Cheaper than the grammar, and true of every script in which that could find a `discards`. */
export const mayDiscard = (script: string): boolean => {
  const bare = script.replace(/['"\\]/g, '');
  return bare.includes('git') && /stash|reset|checkout|restore|clean|switch/.test(bare);
};

export function whyOthersLose(turn: Turn, command: Analysis['discards'], cwd: string): string | null {
  if (!command) return null;
  // All worktrees of a repository share one stack of stashes.
  const placeOf = command === 'stash' ? commonFolderOf : (workspace: string) => workspace;
  const runsIn = workspaceAt(resolved(resolve(turn.agent.record.cwd, cwd)), userHomeOf(turn));
  const places = [workspaceOf(turn), runsIn].map(placeOf);
  const others = [...turn.services.turns.values()].filter(
    (other) => other !== turn && !isSwarmId(other.agent.id) && places.includes(placeOf(workspaceOf(other))),
  );
  if (others.length === 0) return null;
  const names = others
    .slice(0, OTHERS_NAMED)
    .map(({ agent }) => agent.id)
    .join(', ');
  const shared = command === 'stash' ? 'this repository and its stash' : 'this checkout';
  return `git ${command} is refused, since other running agents share ${shared} (${names}) and could lose their work. Undo your own changes with Edit, and see old versions with git show or git diff.`;
}

/** In a linked worktree, `.git` is a file that points into the main one's `.git/worktrees`. */
function commonFolderOf(workspace: string): string {
  const git = join(workspace, '.git');
  try {
    const own = resolve(workspace, readFileSync(git, 'utf8').replace('gitdir:', '').trim());
    return followLinks(own.replace(/\/worktrees\/[^/]+$/, ''));
  } catch {
    return git;
  }
}

import type { AgentRecord } from '../domain/record.ts';
import { isKept } from '../domain/workspace.ts';

const FILES_SHOWN = 20;

/** Rows of a label and a value on an agent's worktree and changed files. */
export function changeRows({ id, cwd, worktree, changedFiles = [] }: AgentRecord): [string, string][] {
  const folder = `${worktree?.root ?? cwd}/`;
  const names = changedFiles
    .slice(0, FILES_SHOWN)
    .map((path) => (path.startsWith(folder) ? path.slice(folder.length) : path));
  if (changedFiles.length > FILES_SHOWN) names.push(`and more: agentd diff ${id}`);
  const rows = names.map((name, place): [string, string] => [place ? '' : 'Changed', name]);
  if (!worktree) return rows;
  const state = isKept(worktree)
    ? `${worktree.root}, not merged: agentd merge ${id}`
    : `${worktree.state}, and removed`;
  return [['Worktree', state], ...rows];
}

export const mergeHint = (id: string): string =>
  `The changes are not in your checkout yet. To see them: agentd diff ${id}. To bring them in: agentd merge ${id}`;

// What models are told about worktrees.
import { relative } from 'node:path';
import { unframed } from '../../../shared/domain/notes.ts';
import type { AgentRecord } from '../../../shared/domain/record.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { isKept } from '../../../shared/domain/workspace.ts';
import type { Agent } from '../../journal/agent.ts';
import { ownerOf } from './owners.ts';

const LIST_CHARS = 300;

export const listed = (files: string[]): string => unframed(oneLine(files.join(', '), LIST_CHARS));

/** For the agent that works in one. It changes, and so is told again, when the worktree is made anew. */
export function describeOwnWorktree(agent: Agent): string | null {
  const worktree = ownerOf(agent)?.record.worktree;
  if (!worktree) return null;
  return `You work in the git worktree ${worktree.root}, copied from ${worktree.origin} at ${worktree.createdAt}. Where you were given a path in another copy, use the same file in this one. Files that git ignores, such as installed packages, were not copied. Your changes will be merged from here, committed or not.`;
}

export function adviceOnWorktree({ id, worktree, changedFiles = [] }: AgentRecord): string[] {
  if (!isKept(worktree)) return [];
  const files = listed(changedFiles.map((path) => relative(worktree.root, path)));
  return [
    `Its changes${files && ` (${files})`} are in the worktree ${worktree.root}, not in your folder. To bring them in, call MergeChanges with id="${id}".`,
  ];
}

export const adviceOnWorktrees = (swarmId: string): string =>
  `Where a row names a worktree, that member's changes are there, not in your folder. To bring in all of them, call MergeChanges with id="${swarmId}"; for one member's, with its agent_id.`;

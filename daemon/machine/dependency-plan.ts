// Which dependencies a worktree gets, and from where. This is written when the worktree is made, and nothing is copied yet.
import { existsSync, readFileSync } from 'node:fs';
import { appendFile, mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Checkout } from '../../shared/domain/workspace.ts';

export interface Plan {
  /** Below the root, as text. */
  paths: string[];
  /** The roots of the worktrees that it descends from, the nearest first, and then of the user's checkout. With none, nothing is copied. */
  sources: string[];
}

const NO_PLAN: Plan = { paths: [], sources: [] };

/** It lies beside the worktree, where commands cannot write. */
export const dependenciesFolderOf = (root: string): string => `${root}.dependencies`;

const planFileOf = (root: string): string => join(dependenciesFolderOf(root), 'plan.json');

/** An empty one for a folder that is no worktree. */
export function planOf(root: string): Plan {
  const file = planFileOf(root);
  try {
    return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : NO_PLAN;
  } catch {
    return NO_PLAN;
  }
}

/** For a new worktree, in which nothing has run. */
export async function planDependencies(made: Checkout, { paths, sources }: Plan) {
  if (paths.length === 0) return;
  await mkdir(dependenciesFolderOf(made.root), { mode: 0o700 });
  await writeFile(planFileOf(made.root), JSON.stringify({ paths, sources }));
  // So that `git add -A` passes over them, whatever the project's .gitignore says.
  const patterns = paths.map((path) => `\n/${path.replace(/[\\*?[ ]/g, '\\$&')}`);
  await appendFile(join(made.gitDir, 'info/exclude'), `${patterns.join('')}\n`);
}

/** What is kept for one of a plan's paths, beside the worktree. */
export function placesOf(root: string, index: number) {
  const at = (name: string) => join(dependenciesFolderOf(root), `${index}.${name}`);
  return {
    /** The overlay's folders. */
    upper: at('upper'),
    work: at('work'),
    /** A link to the source under the overlay. It is made once `upper` is whole. */
    layered: at('layered'),
    /** It says that the overlay has been mounted, so that `upper` may hold what commands wrote. */
    used: at('used'),
    /** A copy that is being made. */
    draft: at('draft'),
    /** It says that the path is the worktree's own from now on, even if a command deletes it. */
    done: at('done'),
  };
}

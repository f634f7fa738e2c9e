import { relative } from 'node:path';
import { isInside } from '../../../shared/node/paths.ts';
import { type Git, run } from './run.ts';

/** The latest ones count. */
const MAX_BRANCHES = 200;

/** The ids of what the checkout's branches hold at or below these paths. There are none if git fails. */
export async function committedAt(git: Git, root: string, paths: string[]): Promise<string[]> {
  const names = paths.filter((path) => path !== root && isInside(root, path)).map((path) => relative(root, path));
  const tips = [`--max-count=${MAX_BRANCHES}`, '--no-walk', '--sparse', '--branches', '--remotes'];
  const args = ['rev-list', '--objects', '--missing=allow-any', ...tips, '--', ...names];
  const listing = await run(git, root, args).catch(() => '');
  // Commits and their top folders have no name after their ids.
  return listing.match(/^[0-9a-f]+(?= .)/gm) ?? [];
}

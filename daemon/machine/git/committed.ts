import { readdirSync } from 'node:fs';
import { relative } from 'node:path';
import { newCache } from '../../../shared/node/cache.ts';
import { privateFolderOf } from '../../../shared/node/home.ts';
import { isInside } from '../../../shared/node/paths.ts';
import { sha256 } from '../../../shared/node/secrets.ts';
import { gitFolderAt, look, smallFile } from '../../config/git-files.ts';
import { type Git, run } from './run.ts';

/** The latest ones count. */
const MAX_BRANCHES = 200;
const MAX_ANSWERS = 16;

const answers = newCache<string[]>(MAX_ANSWERS);

/** The ids of what the checkout's branches hold at or below these paths. There are none if git fails. */
export async function committedAt(git: Git, root: string, paths: string[]): Promise<string[]> {
  const names = paths.filter((path) => path !== root && isInside(root, path)).map((path) => relative(root, path));
  const question = borrowedQuestion(root, names);
  const known = question && answers.get(question);
  if (known) return known;

  const tips = [`--max-count=${MAX_BRANCHES}`, '--no-walk', '--sparse', '--branches', '--remotes'];
  const args = ['rev-list', '--objects', '--missing=allow-any', ...tips, '--', ...names];
  const listing = await run(git, root, args).catch(() => undefined);
  // Commits and their top folders have no name after their ids.
  const ids = listing?.match(/^[0-9a-f]+(?= .)/gm) ?? [];
  if (question && listing !== undefined && question === borrowedQuestion(root, names)) answers.set(question, ids);
  return ids;
}

/**
 * All that the answer rests on, in a worktree that has no object and no loose ref of its own. Its branches are then a list
 * of the user's commits, which its commands cannot change. So a swarm's members share one answer, at their starts and ends.
 */
function borrowedQuestion(root: string, names: string[]): string | undefined {
  const folder = privateFolderOf(root);
  const holds = (name: string, entry = '') => readdirSync(`${folder}/${name}`).join('/') === entry;
  try {
    if (gitFolderAt(root) !== folder || look(`${folder}/commondir`)) return undefined;
    if (!holds('refs') || !holds('objects', 'info') || !holds('objects/info', 'alternates')) return undefined;
  } catch {
    return undefined;
  }
  const texts = ['objects/info/alternates', 'packed-refs', 'shallow', 'info/grafts'].map((name) =>
    look(`${folder}/${name}`) ? smallFile(`${folder}/${name}`) : '',
  );
  return texts.includes(undefined) ? undefined : sha256(JSON.stringify([names, texts]));
}

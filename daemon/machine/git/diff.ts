import type { Checkout } from '../../../shared/domain/workspace.ts';
import { entriesOf, type Git, run } from './run.ts';

/** The difference between two trees of one repository. */
export interface Change {
  base: string;
  tree: string;
}

/** `kinds` is a value of git's `--diff-filter`. A renamed file is there under both names. */
export async function changedPaths(
  git: Git,
  at: Checkout,
  from: string,
  to: string,
  kinds = 'ADMT',
): Promise<string[]> {
  return entriesOf(await run(git, at, ['diff-tree', '-r', '-z', '--name-only', `--diff-filter=${kinds}`, from, to]));
}

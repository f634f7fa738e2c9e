// Knows the worktrees whose index is still the file that agentd wrote. Much need not be asked of git there.
import type { Stats } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Checkout } from '../../../shared/domain/workspace.ts';
import { newCache } from '../../../shared/node/cache.ts';
import { look } from '../../config/git-files.ts';

const MAX_REMEMBERED = 1000;

interface FreshIndex {
  /** It has just the files of this commit. */
  head: string;
  /** The second version of the format has no room for the mark skip-worktree. */
  skipsNothing: boolean;
}

const fresh = newCache<FreshIndex & { stamp: string }>(MAX_REMEMBERED);

export const indexOf = ({ gitDir }: Checkout): string => join(gitDir, 'index');

/** Git replaces an index with a new file, and nobody can set a ctime back. */
const stampOf = (stats?: Stats): string => `${stats?.ino} ${stats?.size} ${stats?.ctimeMs}`;

export async function writeFreshIndex(made: Checkout, head: string, bytes: Uint8Array): Promise<void> {
  const file = indexOf(made);
  await writeFile(file, bytes);
  const stats = look(file);
  // With times in whole seconds, the next index but one could have the same stamp.
  if (stats && stats.ctimeMs % 1000 !== 0)
    fresh.set(file, { head, skipsNothing: bytes[7] === 2, stamp: stampOf(stats) });
}

export function freshIndexOf(checkout: Checkout & { index?: string }): FreshIndex | undefined {
  const file = checkout.index ?? indexOf(checkout);
  const known = fresh.get(file);
  return known && known.stamp === stampOf(look(file)) ? known : undefined;
}

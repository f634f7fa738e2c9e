// The branches, tags and notes of which each worktree gets a copy.
import { join } from 'node:path';
import type { Checkout } from '../../../shared/domain/workspace.ts';
import { mayBeSince } from '../../../shared/node/file-version.ts';
import { entriesIn, look } from '../../config/git-files.ts';
import { type Git, run } from './run.ts';

const SHARED_REFS = ['refs/heads', 'refs/remotes', 'refs/tags', 'refs/notes', 'refs/replace'];
/** With more, looking at them would hold up the event loop for longer than starting git does. */
const MAX_FILES = 300;

/** A swarm asks for the same again and again. It holds while no file in which git keeps these refs has changed. */
let last: { stamp: string; listing: Buffer } | undefined;

/** As the content of a `packed-refs`. */
export async function sharedRefsOf(git: Git, lender: Checkout): Promise<Buffer> {
  const stamp = stampOf(lender.commonDir);
  if (last && last.stamp === stamp) return last.listing;
  const args = ['for-each-ref', '--format=%(objectname) %(refname)', ...SHARED_REFS];
  const lines = await run(git, lender, args, { encoding: 'latin1' });
  const listing = Buffer.from(lines && `${lines}\n`, 'latin1');
  if (stamp) last = { stamp, listing };
  return listing;
}

/** Undefined if a change might leave it as it is. */
function stampOf(gitDir: string): string | undefined {
  const now = Date.now();
  const paths = ['packed-refs', 'reftable', ...SHARED_REFS].map((name) => join(gitDir, name));
  const stamps = [gitDir];
  for (const path of paths) {
    const stats = look(path);
    if (stats && (stats.isSymbolicLink() || mayBeSince(stats.ctimeMs, now))) return undefined;
    stamps.push(`${stats?.ino} ${stats?.ctimeMs}`);
    if (stats?.isDirectory()) for (const { name } of entriesIn(path)) paths.push(`${path}/${name}`);
    if (paths.length > MAX_FILES) return undefined;
  }
  return stamps.join('\n');
}

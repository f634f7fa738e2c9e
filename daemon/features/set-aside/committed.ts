// A checkout of a branch may bring guarded files. That is the user's doing, unless a command put them on the branch.
import { appendFile, readFile } from 'node:fs/promises';
import { watchesPath } from '../../../shared/node/home.ts';
import { type Place, runsLaterIn } from '../../config/runs-later.ts';
import { committedAt } from '../../machine/git/committed.ts';
import { terminatedBy, uninterruptible } from '../../machine/git/run.ts';
import type { Services } from '../../runtime/turn.ts';
import { gitOfDaemon } from '../../runtime/workspace.ts';

/** The ids of the guarded files that came onto a branch while commands ran, one to a line. */
const listIn = (home: string): string => watchesPath(home, 'committed');

const readList = async (home: string) => (await readFile(listIn(home), 'utf8').catch(() => '')).split('\n');

/** A watch that begins must not overtake the one that has just ended. */
let noting: Promise<unknown> = Promise.resolve();

/** The ids of the guarded files on the workspace's branches that no command can have committed. */
export async function committedByUser(services: Services, place: Place): Promise<string[]> {
  const ids = await committedAt(gitOfDaemon(services, place.env), place.workspace, runsLaterIn(place));
  if (ids.length === 0) return [];
  await noting;
  const doubtful = new Set(await readList(services.home));
  return ids.filter((id) => !doubtful.has(id));
}

/** Call it once the workspace's commands have ended, with what `committedByUser` gave before they began. */
export function noteCommitted(services: Services, place: Place, before: string[]): Promise<void> {
  // It has to be done even when the daemon is stopping.
  const git = uninterruptible(gitOfDaemon(services, place.env));
  const noted = committedAt(git, place.workspace, runsLaterIn(place)).then(async (ids) => {
    const known = new Set([...before, ...(await readList(services.home))]);
    const fresh = ids.filter((id) => !known.has(id));
    if (fresh.length > 0) await appendFile(listIn(services.home), terminatedBy('\n', fresh));
  });
  noting = Promise.allSettled([noting, noted]).then(() => {});
  return noted;
}

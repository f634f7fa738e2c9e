import { MARK_PREFIX } from '../../shared/domain/process-scope.ts';
import { homeOf } from '../../shared/node/home.ts';
import { drawMarkVariable } from '../../shared/node/secrets.ts';
import { operationsOn, performerOf } from '../machine/checkpoints/operations.ts';
import { findUnfinished, finish, lockUnfinished, readNotes } from '../machine/checkpoints/unfinished.ts';
import { sweepAfter } from '../machine/lock.ts';
import { finishWatch, storedWatches } from '../machine/watch/stored.ts';

const [markVariable, since] = process.argv.slice(2);
const home = homeOf(process.env);
if (markVariable?.startsWith(MARK_PREFIX)) {
  // Before the sweep, so that a new daemon waits for what is found right after it.
  const hasUnfinished = isToFinish(markVariable);
  await sweepAfter({ markVariable, since: Number(since) });
  const watches = await storedWatches(home, markVariable);
  await Promise.allSettled([hasUnfinished && finishCheckpoints(markVariable), ...watches.map(finishWatch)]);
}

function isToFinish(variable: string): boolean {
  try {
    return findUnfinished(home, variable).length > 0 && lockUnfinished(home);
  } catch {
    // A full disk must not keep processes alive.
    return false;
  }
}

/** At once, so that no merge stays half done, and nothing that a person does later is taken for an agent's doing. */
async function finishCheckpoints(variable: string): Promise<void> {
  const perform = performerOf(operationsOn(home));
  // Not the dead daemon's mark, which the next one sweeps.
  const mark = { variable: drawMarkVariable(), value: 'git' };
  for (const [file, note] of readNotes(findUnfinished(home, variable)))
    await finish(perform, mark, file, note).catch(() => {});
}

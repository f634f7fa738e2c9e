import { MARK_PREFIX } from '../../shared/domain/process-scope.ts';
import { homeOf } from '../../shared/node/home.ts';
import { sweepAfter } from '../machine/lock.ts';
import { finishWatch, storedWatches } from '../machine/watch/stored.ts';

const [markVariable, since] = process.argv.slice(2);
if (markVariable?.startsWith(MARK_PREFIX)) {
  await sweepAfter({ markVariable, since: Number(since) });
  await Promise.allSettled((await storedWatches(homeOf(process.env), markVariable)).map(finishWatch));
}

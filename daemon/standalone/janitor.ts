import { MARK_PREFIX } from '../../shared/domain/process-scope.ts';
import { sweepAfter } from '../machine/sweep-after.ts';

const [markVariable, since] = process.argv.slice(2);
if (markVariable?.startsWith(MARK_PREFIX)) await sweepAfter({ markVariable, since: Number(since) });

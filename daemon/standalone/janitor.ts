import { MARK_PREFIX } from '../../shared/domain/process-scope.ts';
import { sweepAfter } from '../machine/lock.ts';

const [markVariable, since] = process.argv.slice(2);
if (markVariable?.startsWith(MARK_PREFIX)) await sweepAfter({ markVariable, since: Number(since) });

import { sweep } from '../../shared/node/processes/sweep.ts';
import type { Holder } from './lock.ts';

const GRACE_MS = 1000;

/** Ends every process that carries a dead daemon's mark. */
export const sweepAfter = ({ markVariable, since }: Pick<Holder, 'markVariable' | 'since'>): Promise<void> =>
  sweep({ mark: { variable: markVariable, value: '' }, groups: new Set(), since }, { graceMs: GRACE_MS });

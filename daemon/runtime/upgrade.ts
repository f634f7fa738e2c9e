// What becomes of turns when the daemon's build is gone. Going on would mix two builds, or fail at any file not yet loaded.
import { failed, type Outcome } from '../../shared/domain/record.ts';
import { BUILD_IS_GONE, isBuildGone } from '../../shared/node/build.ts';
import type { Turn } from './turn.ts';

export const UPGRADED = failed('interrupted', BUILD_IS_GONE);

/** For the points at which a turn would spend or start something, so that what is under way is kept. */
export function stopIfUpgraded(turn: Turn): void {
  if (!turn.signal.aborted && isBuildGone()) turn.stop(UPGRADED);
}

/** A crash between those points has the same cause, and the same fix. */
export const explainCrash = (outcome: Outcome): Outcome =>
  outcome.status === 'failed' && outcome.reason === 'crash' && isBuildGone() ? UPGRADED : outcome;

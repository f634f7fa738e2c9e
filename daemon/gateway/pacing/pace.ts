// Congestion control: how many requests to send a provider at once, and how fast. Pure, so the caller gives the time.
import type { Pacing } from '../../config/providers.ts';

/** Where fixed pacing starts, and the least that any pacing returns to once a rate limit is forgotten. */
const BASE_CONCURRENCY = 5;
/** For a provider of which nothing is known. It lets one reply's subagents start together, and costs few refusals. */
const FIRST_OPENING = 16;
const INITIAL_GROWTH_MS = 700;

/** The time between increases after a rate limit. It doubles whenever an increase meets the limit again. */
const RECOVERY_GROWTH_MS = 2000;
const MAX_GROWTH_MS = 8000;

/** Caps a hold, so that a long wait for one model does not block the server's other models. */
const MAX_HOLD_MS = 30_000;

const MINUTE_MS = 60_000;

export interface Pace {
  /** How many requests may be in flight. */
  concurrency: number;
  inFlight: number;
  /** The least `concurrency` under adaptive pacing, until the provider refuses a request. */
  opening: number;
  /** When `concurrency` may next grow by one. It grows only if a request is waiting. */
  growsAt: number | undefined;
  growthMs: number;
  /** How often `concurrency` has grown since the last rate limit. */
  increases: number;
  limitedAt: number;
  limitsInARow: number;
  /** While the provider rate-limits every request, nothing is sent until this time. */
  heldUntil: number;
  /** When the configured requests per minute, and tokens per minute, next allow a request. */
  requestsAllowedAt: number;
  tokensAllowedAt: number;
}

export type PaceEvent =
  | { type: 'sent'; pacing: Pacing; tokens: number }
  | { type: 'accepted'; pacing: Pacing }
  /** `extraTokens` corrects the estimate that it was sent with. A rate limit has `waitMs`. */
  | { type: 'ended'; pacing: Pacing; extraTokens: number; waitMs?: number }
  /** The waiting requests gave up. This ends a hold, so that the next request is tried at once. */
  | { type: 'abandoned' };

export const initialPace = (opening = FIRST_OPENING): Pace => ({
  concurrency: BASE_CONCURRENCY,
  inFlight: 0,
  opening,
  growsAt: undefined,
  growthMs: RECOVERY_GROWTH_MS,
  increases: 0,
  limitedAt: -Infinity,
  limitsInARow: 0,
  heldUntil: -Infinity,
  requestsAllowedAt: -Infinity,
  tokensAllowedAt: -Infinity,
});

/** Where a later daemon should open. */
export const nextOpening = ({ concurrency, opening }: Pace): number => Math.max(concurrency, opening);

/** A rate limit is forgotten after a minute without another. */
export const isLimited = (pace: Pace, now: number): boolean => now - pace.limitedAt < MINUTE_MS;

/** The earliest time for one more request, unless an event comes first. */
export function nextSendAt(pace: Pace, { requestsPerMinute, tokensPerMinute }: Pacing): number {
  return Math.max(
    pace.heldUntil,
    pace.inFlight < pace.concurrency ? -Infinity : (pace.growsAt ?? -Infinity),
    requestsPerMinute ? pace.requestsAllowedAt : -Infinity,
    tokensPerMinute ? pace.tokensAllowedAt : -Infinity,
  );
}

export function advance(pace: Pace, event: PaceEvent, now: number): Pace {
  if (event.type === 'abandoned') return { ...pace, heldUntil: -Infinity };
  if (event.type === 'sent') return charge(addInFlight(pace, event.pacing, now), event.pacing, event.tokens, now);
  if (event.type === 'accepted') {
    // Success at less than half of the allowed concurrency says nothing about a higher one.
    const grows = event.pacing.mode === 'adaptive' && !isLimited(pace, now) && pace.inFlight * 2 >= pace.concurrency;
    return { ...pace, concurrency: pace.concurrency + Number(grows), limitsInARow: 0 };
  }
  const tokensAllowedAt = pace.tokensAllowedAt + timeFor(event.extraTokens, event.pacing.tokensPerMinute);
  const ended = { ...pace, inFlight: pace.inFlight - 1, tokensAllowedAt };
  return event.waitMs === undefined ? ended : shrink(ended, event.waitMs, now);
}

function addInFlight(pace: Pace, { mode }: Pacing, now: number): Pace {
  const limited = isLimited(pace, now);
  const inFlight = pace.inFlight + 1;
  const least = Math.max(BASE_CONCURRENCY, mode === 'adaptive' ? pace.opening : 0);
  const concurrency = limited ? pace.concurrency : Math.max(pace.concurrency, least);
  if (inFlight <= concurrency)
    return { ...pace, inFlight, concurrency, growsAt: pace.growsAt ?? now + INITIAL_GROWTH_MS };
  // The previous increase met no rate limit, so the provider has room again.
  const growthMs = pace.increases ? RECOVERY_GROWTH_MS : pace.growthMs;
  const growsAt = now + (limited ? growthMs : INITIAL_GROWTH_MS);
  return { ...pace, inFlight, concurrency: inFlight, growthMs, growsAt, increases: pace.increases + 1 };
}

/** Lowers the concurrency to what the provider is still serving. Halving it would waste much of that capacity. */
function shrink(pace: Pace, waitMs: number, now: number): Pace {
  const slower = pace.increases ? Math.min(pace.growthMs * 2, MAX_GROWTH_MS) : pace.growthMs;
  const growthMs = isLimited(pace, now) ? slower : RECOVERY_GROWTH_MS;
  const limitsAll = pace.inFlight === 0 && pace.limitsInARow > 0;
  const heldUntil = limitsAll ? now + Math.min(waitMs, MAX_HOLD_MS) : pace.heldUntil;
  return {
    ...pace,
    concurrency: Math.max(pace.inFlight, 1),
    opening: BASE_CONCURRENCY,
    growthMs,
    growsAt: Math.max(now, heldUntil) + growthMs,
    increases: 0,
    limitedAt: now,
    limitsInARow: pace.limitsInARow + 1,
    heldUntil,
  };
}

/** Spaces requests evenly, because providers also enforce a per-minute limit over shorter periods. */
const charge = (pace: Pace, pacing: Pacing, tokens: number, now: number): Pace => ({
  ...pace,
  requestsAllowedAt: Math.max(pace.requestsAllowedAt, now) + timeFor(1, pacing.requestsPerMinute),
  tokensAllowedAt: Math.max(pace.tokensAllowedAt, now) + timeFor(tokens, pacing.tokensPerMinute),
});

const timeFor = (amount: number, perMinute = Infinity): number => (amount * MINUTE_MS) / perMinute;

// How many requests a provider takes at once, and how fast: a pure function of events and a clock.
import type { Pacing } from '../../config/providers.ts';

const OPENING_WINDOW = 5;
const OPENING_GROWTH_MS = 700;

/** After a rate limit. It doubles each time that the added place is refused. */
const CAREFUL_GROWTH_MS = 2000;
const SLOWEST_GROWTH_MS = 8000;

/** One model's long wait must not stop the server's other models for as long. */
const LONGEST_HOLD_MS = 30_000;

const MINUTE_MS = 60_000;

export interface Pace {
  /** How many requests may be in flight. */
  window: number;
  inFlight: number;
  /** When a full window gains a place. It grows only for a request that waits, so an idle one stays as it is. */
  growsAt: number | undefined;
  growthMs: number;
  /** Places gained since the last rate limit. */
  grown: number;
  refusedAt: number;
  refusalsInARow: number;
  /** While every request is being refused, none is sent. */
  heldUntil: number;
  /** When what has been sent is paid off, at the rates that the settings allow. */
  requestsPaidAt: number;
  tokensPaidAt: number;
}

export type PaceEvent =
  | { type: 'sent'; pacing: Pacing; tokens: number }
  | { type: 'accepted'; pacing: Pacing }
  /** `extraTokens` corrects the estimate that it was sent with. A rate limit has `waitMs`. */
  | { type: 'ended'; pacing: Pacing; extraTokens: number; waitMs?: number }
  /** The last waiting request gave up. */
  | { type: 'deserted' };

export const OPENING_PACE: Pace = {
  window: OPENING_WINDOW,
  inFlight: 0,
  growsAt: undefined,
  growthMs: CAREFUL_GROWTH_MS,
  grown: 0,
  refusedAt: -Infinity,
  refusalsInARow: 0,
  heldUntil: -Infinity,
  requestsPaidAt: -Infinity,
  tokensPaidAt: -Infinity,
};

/** A rate limit is forgotten after a minute without another. */
export const isLimited = (pace: Pace, now: number): boolean => now - pace.refusedAt < MINUTE_MS;

/** The earliest time for one more request, unless an event comes first. */
export function opensAt(pace: Pace, { requestsPerMinute, tokensPerMinute }: Pacing): number {
  return Math.max(
    pace.heldUntil,
    pace.inFlight < pace.window ? -Infinity : (pace.growsAt ?? -Infinity),
    requestsPerMinute ? pace.requestsPaidAt : -Infinity,
    tokensPerMinute ? pace.tokensPaidAt : -Infinity,
  );
}

export function advance(pace: Pace, event: PaceEvent, now: number): Pace {
  if (event.type === 'deserted') return { ...pace, heldUntil: -Infinity };
  if (event.type === 'sent') return charge(takePlace(pace, now), event.pacing, event.tokens, now);
  if (event.type === 'accepted') {
    // Requests that leave most of the window empty prove nothing about a larger one.
    const grows = event.pacing.mode === 'adaptive' && !isLimited(pace, now) && pace.inFlight * 2 >= pace.window;
    return { ...pace, window: pace.window + Number(grows), refusalsInARow: 0 };
  }
  const tokensPaidAt = pace.tokensPaidAt + timeFor(event.extraTokens, event.pacing.tokensPerMinute);
  const ended = { ...pace, inFlight: pace.inFlight - 1, tokensPaidAt };
  return event.waitMs === undefined ? ended : shrink(ended, event.waitMs, now);
}

function takePlace(pace: Pace, now: number): Pace {
  const limited = isLimited(pace, now);
  const inFlight = pace.inFlight + 1;
  const window = limited ? pace.window : Math.max(pace.window, OPENING_WINDOW);
  if (inFlight <= window) return { ...pace, inFlight, window, growsAt: pace.growsAt ?? now + OPENING_GROWTH_MS };
  // The place gained before this one was not refused, so the provider has room again.
  const growthMs = pace.grown ? CAREFUL_GROWTH_MS : pace.growthMs;
  const growsAt = now + (limited ? growthMs : OPENING_GROWTH_MS);
  return { ...pace, inFlight, window: inFlight, growthMs, growsAt, grown: pace.grown + 1 };
}

/** To what the provider is still serving. Halving would leave much of its room unused. */
function shrink(pace: Pace, waitMs: number, now: number): Pace {
  const slower = pace.grown ? Math.min(pace.growthMs * 2, SLOWEST_GROWTH_MS) : pace.growthMs;
  const growthMs = isLimited(pace, now) ? slower : CAREFUL_GROWTH_MS;
  const refusesAll = pace.inFlight === 0 && pace.refusalsInARow > 0;
  const heldUntil = refusesAll ? now + Math.min(waitMs, LONGEST_HOLD_MS) : pace.heldUntil;
  return {
    ...pace,
    window: Math.max(pace.inFlight, 1),
    growthMs,
    growsAt: Math.max(now, heldUntil) + growthMs,
    grown: 0,
    refusedAt: now,
    refusalsInARow: pace.refusalsInARow + 1,
    heldUntil,
  };
}

/** Requests are spaced evenly, since providers enforce a limit for a minute over shorter spans too. */
const charge = (pace: Pace, pacing: Pacing, tokens: number, now: number): Pace => ({
  ...pace,
  requestsPaidAt: Math.max(pace.requestsPaidAt, now) + timeFor(1, pacing.requestsPerMinute),
  tokensPaidAt: Math.max(pace.tokensPaidAt, now) + timeFor(tokens, pacing.tokensPerMinute),
});

const timeFor = (amount: number, perMinute = Infinity): number => (amount * MINUTE_MS) / perMinute;

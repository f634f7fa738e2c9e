// Whose turn it is.
import type { Pacing } from '../../config/providers.ts';
import { opensAt, type Pace } from './pace.ts';

export interface Ticket {
  pacing: Pacing;
  bulk: boolean;
  /** When the request first asked, so that a refused one goes back to the front. */
  since: number;
  /** The end of its own wait after a refusal. It holds up nobody behind it. */
  notBefore: number;
}

/** The request to send now, or else the time at which to look again. Single agents go before a swarm's members. */
export function nextInLine<Waiter extends Ticket>(
  pace: Pace,
  waiters: readonly Waiter[],
  now: number,
): Waiter | number {
  const dueAt = ({ pacing, notBefore }: Ticket) => Math.max(notBefore, opensAt(pace, pacing));
  const due = waiters.filter((waiter) => dueAt(waiter) <= now);
  const [first] = due.toSorted((a, b) => Number(a.bulk) - Number(b.bulk) || a.since - b.since);
  return first ?? Math.min(...waiters.map(dueAt));
}

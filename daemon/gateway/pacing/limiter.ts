import { MAX_TIMER_MS } from '../../../shared/domain/countdown.ts';
import type { Pacing } from '../../config/providers.ts';
import type { PaceMemory } from './memory.ts';
import { advance, initialPace, isLimited, nextOpening, nextSendAt, type Pace, type PaceEvent } from './pace.ts';

/** Enough waiting swarm requests to use each permit as it comes free. More would only tie up workers. */
const MAX_WAITING_BULK = 4;

export interface PermitRequest {
  pacing: Pacing;
  /** It comes from a swarm, so it lets single agents go first. */
  bulk: boolean;
  key: string | undefined;
  /** When it first asked, so that a rate-limited request returns to the front of the queue. */
  since: number;
  /** The end of its own backoff. It does not block the requests behind it. */
  notBefore: number;
  /** An estimate, which `release` corrects. */
  tokens: number;
  signal: AbortSignal;
  /** Called if it has to wait, and again whenever `isLimited` changes. */
  onWait(isLimited: boolean): void;
}

/** The right to have one request in flight. */
export interface Permit {
  accepted(): void;
  /** Call it exactly once. `waitMs` is for a request that met a rate limit. */
  release(outcome?: { tokens?: number; waitMs?: number }): void;
}

interface Waiter extends PermitRequest {
  resolve(permit: Permit): void;
  reject(reason: unknown): void;
  toldLimited?: boolean;
}

/** One provider's queue of requests. It hands out permits as fast as pace.ts allows. */
export class Limiter {
  readonly #waiters = new Set<Waiter>();
  readonly #swarms = new Set<() => void>();
  readonly #memory: PaceMemory | undefined;
  #pace: Pace;
  #remembered: number;
  #timer: NodeJS.Timeout | undefined;

  constructor(memory?: PaceMemory) {
    this.#memory = memory;
    this.#pace = initialPace(memory?.recall());
    this.#remembered = nextOpening(this.#pace);
  }

  /** Rejects with the signal's reason, or with the error given to `rejectWaiting`. */
  acquire(request: PermitRequest): Promise<Permit> {
    return this.#wait(request.signal, (resolve, reject) => {
      const waiter = { ...request, resolve, reject };
      this.#waiters.add(waiter);
      return () => {
        if (this.#waiters.delete(waiter) && !this.#waiters.size) this.#record({ type: 'abandoned' });
      };
    });
  }

  /** Resolves when few of the swarms' requests are waiting. */
  waitForCapacity(signal: AbortSignal): Promise<void> {
    return this.#wait<void>(signal, (resolve) => {
      this.#swarms.add(resolve);
      return () => this.#swarms.delete(resolve);
    });
  }

  /** Fails the requests that wait with this key. Nothing is remembered, so a later one is tried. */
  rejectWaiting(key: string | undefined, error: Error): void {
    for (const waiter of this.#waiters) if (waiter.key === key && this.#waiters.delete(waiter)) waiter.reject(error);
    this.#record({ type: 'abandoned' });
    this.#dispatch();
  }

  /** `enqueue` returns a function that takes the entry out of its queue again. */
  #wait<T>(
    signal: AbortSignal,
    enqueue: (resolve: (value: T) => void, reject: (reason: unknown) => void) => () => void,
  ): Promise<T> {
    let abort = () => {};
    return new Promise<T>((resolve, reject) => {
      signal.throwIfAborted();
      const dequeue = enqueue(resolve, reject);
      abort = () => {
        dequeue();
        reject(signal.reason);
        this.#dispatch();
      };
      signal.addEventListener('abort', abort);
      this.#dispatch();
    }).finally(() => signal.removeEventListener('abort', abort));
  }

  #dispatch(): void {
    clearTimeout(this.#timer);
    if (this.#waiters.size + this.#swarms.size === 0) return;
    const now = performance.now();
    let next: Waiter | number;
    while (typeof (next = this.#nextInLine(now)) !== 'number') {
      this.#waiters.delete(next);
      next.resolve(this.#permitFor(next));
    }
    if (this.#waiters.size)
      this.#timer = setTimeout(() => this.#dispatch(), Math.min(Math.ceil(next - now), MAX_TIMER_MS));

    if ([...this.#waiters].filter(({ bulk }) => bulk).length < MAX_WAITING_BULK) {
      for (const resolve of this.#swarms) resolve();
      this.#swarms.clear();
    }
    const limited = isLimited(this.#pace, now);
    for (const waiter of this.#waiters)
      if (waiter.toldLimited !== limited) waiter.onWait((waiter.toldLimited = limited));
  }

  /** The request to send now, or else the time at which to look again. */
  #nextInLine(now: number): Waiter | number {
    const waiters = [...this.#waiters];
    const dueAt = ({ pacing, notBefore }: Waiter) => Math.max(notBefore, nextSendAt(this.#pace, pacing));
    const due = waiters.filter((waiter) => dueAt(waiter) <= now);
    const [first] = due.toSorted((a, b) => Number(a.bulk) - Number(b.bulk) || a.since - b.since);
    return first ?? Math.min(...waiters.map(dueAt));
  }

  #permitFor({ pacing, tokens: estimate }: PermitRequest): Permit {
    this.#record({ type: 'sent', pacing, tokens: estimate });
    const report = (event: PaceEvent) => {
      this.#record(event);
      this.#dispatch();
    };
    return {
      accepted: () => report({ type: 'accepted', pacing }),
      release: ({ tokens = estimate, waitMs } = {}) =>
        report({ type: 'ended', pacing, extraTokens: tokens - estimate, waitMs }),
    };
  }

  #record(event: PaceEvent): void {
    this.#pace = advance(this.#pace, event, performance.now());
    if (this.#pace.inFlight > 0 || this.#remembered === nextOpening(this.#pace)) return;
    this.#remembered = nextOpening(this.#pace);
    this.#memory?.remember(this.#remembered);
  }
}

import { advance, isLimited, OPENING_PACE, type PaceEvent } from './pace.ts';
import { nextInLine, type Ticket } from './queue.ts';

/** Enough to fill each place as it comes free. Every further member would only hold a worker. */
const MEMBERS_AHEAD = 4;

const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface Claim extends Ticket {
  key: string | undefined;
  /** An estimate, which `leave` corrects. */
  tokens: number;
  signal: AbortSignal;
  /** Called if it has to wait, and again if the provider starts refusing meanwhile. */
  onWait(isLimited: boolean): void;
}

/** The right to have one request in flight. */
export interface Place {
  accepted(): void;
  /** Exactly once. `waitMs` is for a request that met a rate limit. */
  leave(outcome?: { tokens?: number; waitMs?: number }): void;
}

interface Waiter extends Claim {
  resolve(place: Place): void;
  reject(reason: unknown): void;
  toldLimited?: boolean;
}

/** One provider's queue and timer. What they do is decided in pace.ts and queue.ts. */
export class Limiter {
  readonly #waiters = new Set<Waiter>();
  readonly #swarms = new Set<() => void>();
  #pace = OPENING_PACE;
  #timer: NodeJS.Timeout | undefined;

  /** Rejects with the signal's reason, or with the error given to `turnAway`. */
  take(claim: Claim): Promise<Place> {
    return this.#wait(claim.signal, (resolve, reject) => {
      const waiter = { ...claim, resolve, reject };
      this.#waiters.add(waiter);
      return () => {
        if (this.#waiters.delete(waiter) && !this.#waiters.size) this.#record({ type: 'deserted' });
      };
    });
  }

  /** Resolves when few of the swarms' requests are waiting. */
  roomForMore(signal: AbortSignal): Promise<void> {
    return this.#wait<void>(signal, (resolve) => {
      this.#swarms.add(resolve);
      return () => this.#swarms.delete(resolve);
    });
  }

  /** Fails the requests that wait with this key. Nothing is remembered, so a later one is tried. */
  turnAway(key: string | undefined, error: Error): void {
    for (const waiter of this.#waiters) if (waiter.key === key && this.#waiters.delete(waiter)) waiter.reject(error);
    this.#record({ type: 'deserted' });
    this.#serve();
  }

  /** `join` returns the way to withdraw. */
  #wait<T>(
    signal: AbortSignal,
    join: (resolve: (value: T) => void, reject: (reason: unknown) => void) => () => void,
  ): Promise<T> {
    const settled = new AbortController();
    return new Promise<T>((resolve, reject) => {
      signal.throwIfAborted();
      const withdraw = join(resolve, reject);
      const abort = () => {
        withdraw();
        reject(signal.reason);
        this.#serve();
      };
      signal.addEventListener('abort', abort, { signal: settled.signal });
      this.#serve();
    }).finally(() => settled.abort(null));
  }

  #serve(): void {
    const now = performance.now();
    let next: Waiter | number;
    while (typeof (next = nextInLine(this.#pace, [...this.#waiters], now)) !== 'number') {
      this.#waiters.delete(next);
      next.resolve(this.#placeFor(next));
    }
    clearTimeout(this.#timer);
    if (this.#waiters.size)
      this.#timer = setTimeout(() => this.#serve(), Math.min(Math.ceil(next - now), LONGEST_TIMER_MS));

    if ([...this.#waiters].filter(({ bulk }) => bulk).length < MEMBERS_AHEAD) {
      for (const resolve of this.#swarms) resolve();
      this.#swarms.clear();
    }
    const limited = isLimited(this.#pace, now);
    for (const waiter of this.#waiters)
      if (waiter.toldLimited !== limited) waiter.onWait((waiter.toldLimited = limited));
  }

  #placeFor({ pacing, tokens: estimate }: Claim): Place {
    this.#record({ type: 'sent', pacing, tokens: estimate });
    const report = (event: PaceEvent) => {
      this.#record(event);
      this.#serve();
    };
    return {
      accepted: () => report({ type: 'accepted', pacing }),
      leave: ({ tokens = estimate, waitMs } = {}) =>
        report({ type: 'ended', pacing, extraTokens: tokens - estimate, waitMs }),
    };
  }

  #record(event: PaceEvent): void {
    this.#pace = advance(this.#pace, event, performance.now());
  }
}

/** A longer delay makes `setTimeout` fire at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** A timer that stands still while anyone holds it. */
export class Countdown {
  #leftMs: number;
  #runningSince: number | null = null;
  #holds = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;
  readonly #expire: () => void;

  constructor(ms: number, expire: () => void) {
    this.#leftMs = ms;
    this.#expire = expire;
    this.#run();
  }

  get leftMs(): number {
    return this.#leftMs - (this.#runningSince === null ? 0 : performance.now() - this.#runningSince);
  }

  get isHeld(): boolean {
    return this.#holds > 0;
  }

  /** Stops the clock until the returned function is called, once. */
  hold(): () => void {
    this.#holds++;
    this.#leftMs = this.leftMs;
    this.#runningSince = null;
    clearTimeout(this.#timer);
    return () => {
      if (--this.#holds === 0) this.#run();
    };
  }

  cancel(): void {
    this.hold();
  }

  #run(): void {
    this.#leftMs = this.leftMs;
    this.#runningSince = performance.now();
    const isLastLeg = this.#leftMs <= MAX_TIMER_MS;
    this.#timer = setTimeout(
      () => (isLastLeg ? this.#expire() : this.#run()),
      Math.max(0, Math.min(this.#leftMs, MAX_TIMER_MS)),
    );
  }
}

/** A longer delay makes `setTimeout` fire at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** A timer that stands still while anyone holds it. */
export class Countdown {
  #leftMs: number;
  #runningSince: number | null = null;
  #holds = 0;
  /** How many of those that drive it are running. */
  #drivers = 0;
  #isCancelled = false;
  #timer: ReturnType<typeof setTimeout> | undefined;
  readonly #driven: Countdown[] = [];
  readonly #expire: () => void;

  constructor(ms: number, expire: () => void) {
    this.#leftMs = ms;
    this.#expire = expire;
    this.#update();
  }

  get leftMs(): number {
    return this.#leftMs - (this.#runningSince === null ? 0 : performance.now() - this.#runningSince);
  }

  get isHeld(): boolean {
    return this.#runningSince === null;
  }

  /** Stops the clock until the returned function is called, once. */
  hold(): () => void {
    this.#holds++;
    this.#update();
    return () => {
      this.#holds--;
      this.#update();
    };
  }

  /** The other runs whenever this one does, whoever holds it. */
  drive(other: Countdown): void {
    this.#driven.push(other);
    if (!this.isHeld) other.#countDriver(1);
  }

  cancel(): void {
    this.#isCancelled = true;
    this.#update();
  }

  #countDriver(change: number): void {
    this.#drivers += change;
    this.#update();
  }

  #update(): void {
    const isToRun = !this.#isCancelled && (this.#holds === 0 || this.#drivers > 0);
    if (isToRun !== this.isHeld) return;
    this.#leftMs = this.leftMs;
    this.#runningSince = isToRun ? performance.now() : null;
    if (isToRun) this.#wait();
    else clearTimeout(this.#timer);
    for (const other of this.#driven) other.#countDriver(isToRun ? 1 : -1);
  }

  #wait(): void {
    const { leftMs } = this;
    const isLastLeg = leftMs <= MAX_TIMER_MS;
    this.#timer = setTimeout(
      () => (isLastLeg ? this.#expire() : this.#wait()),
      Math.max(0, Math.min(leftMs, MAX_TIMER_MS)),
    );
  }
}

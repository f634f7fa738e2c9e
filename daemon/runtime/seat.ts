import type { Lane, Slots } from './slots.ts';

/** One turn's claim on a slot, which it gives up while it waits for others: a bounded pool would deadlock otherwise. */
export class Seat {
  readonly #slots: Slots;
  readonly #signal: AbortSignal;
  #slot: Promise<() => void> | undefined;

  constructor(slots: Slots, signal: AbortSignal) {
    this.#slots = slots;
    this.#signal = signal;
  }

  async take(lane: Lane): Promise<void> {
    await (this.#slot ??= this.#slots.take(lane, this.#signal));
  }

  leave(): void {
    this.#slot?.then(
      (free) => free(),
      () => {},
    );
    this.#slot = undefined;
  }
}

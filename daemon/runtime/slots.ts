/** Who goes first: a parent whose children have answered, then a single agent, then a swarm's member. */
const LANES = ['returning', 'single', 'swarm'] as const;
export type Lane = (typeof LANES)[number];

/** Bounds how many agents work at once. */
export class Slots {
  #limit: number;
  readonly #used = { returning: 0, single: 0, swarm: 0 };
  readonly #queues = { returning: new Set<() => void>(), single: new Set<() => void>(), swarm: new Set<() => void>() };

  constructor(limit: number) {
    this.#limit = limit;
  }

  get limit(): number {
    return this.#limit;
  }

  set limit(limit: number) {
    this.#limit = limit;
    this.#admit();
  }

  /** Resolves to the function that frees the slot, or rejects with the signal's reason. */
  take(lane: Lane, signal: AbortSignal): Promise<() => void> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const leave = () => this.#queues[lane].delete(enter) && reject(signal.reason);
      const enter = () => {
        signal.removeEventListener('abort', leave);
        this.#used[lane]++;
        resolve(() => {
          this.#used[lane]--;
          this.#admit();
        });
      };
      signal.addEventListener('abort', leave, { once: true });
      this.#queues[lane].add(enter);
      this.#admit();
    });
  }

  #admit(): void {
    for (const lane of LANES) {
      for (const enter of this.#queues[lane]) {
        if (!this.#hasRoom(lane)) break;
        this.#queues[lane].delete(enter);
        enter();
      }
    }
  }

  /** When swarms hold every slot, one other agent may still run, so that a person is never kept waiting by them. */
  #hasRoom(lane: Lane): boolean {
    const others = this.#used.returning + this.#used.single;
    return others + this.#used.swarm < this.#limit || (lane !== 'swarm' && others === 0);
  }
}

/** One turn's claim on a slot. It is given up while the turn waits for others: a bounded pool would deadlock otherwise. */
export class SlotClaim {
  readonly #slots: Slots;
  readonly #signal: AbortSignal;
  #slot: Promise<() => void> | undefined;

  constructor(slots: Slots, signal: AbortSignal) {
    this.#slots = slots;
    this.#signal = signal;
  }

  async take(lane: Lane = 'returning'): Promise<void> {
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

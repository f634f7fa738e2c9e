const LONGEST_MS = 2 ** 31 - 1;

/** A script's calls of `setTimeout`. They are not journalled, since they have no result. */
export class Timers {
  /** By key, when each is due. */
  readonly #times = new Map<string, number>();
  #count = 0;
  #skippedMs = 0;

  get isEmpty(): boolean {
    return this.#times.size === 0;
  }

  set(ms: unknown): string {
    const key = `timer.${++this.#count}`;
    this.#times.set(key, this.#now() + Math.min(Math.max(1, Number(ms) || 0), LONGEST_MS));
    return key;
  }

  clear(key: string): void {
    this.#times.delete(key);
  }

  /** The key of the first, if it is due. With `skipsWait`, time moves on until it is. */
  take(skipsWait: boolean): string | undefined {
    const { key, inMs } = this.#first();
    if (!key || (inMs > 0 && !skipsWait)) return undefined;
    this.#skippedMs += Math.max(0, inMs);
    this.clear(key);
    return key;
  }

  /** Calls `wake` when the first is due. The function that it gives calls that off. */
  onDue(wake: () => void): () => void {
    const timer = this.isEmpty ? undefined : setTimeout(wake, Math.max(1, this.#first().inMs));
    return () => clearTimeout(timer);
  }

  #first(): { key?: string; inMs: number } {
    let [key, at] = [undefined as string | undefined, Infinity];
    for (const [other, time] of this.#times) if (time < at) [key, at] = [other, time];
    return { key, inMs: at - this.#now() };
  }

  #now(): number {
    return performance.now() + this.#skippedMs;
  }
}

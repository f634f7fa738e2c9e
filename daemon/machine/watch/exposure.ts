/** A file system's clock may be a tick behind. */
const TICK_MS = 20;

/** The times at which sandboxed commands could write. What changed at any other time is the user's doing. */
export class Exposure {
  readonly #spans: { from: number; to: number }[];
  #open = 0;

  constructor(spans: { from: number; to: number }[] = []) {
    this.#spans = spans;
  }

  /** Gives the function that ends it, to be called once. */
  begin(): () => void {
    const [from, last] = [Date.now() - TICK_MS, this.#spans.at(-1)];
    if (last && last.to >= from) last.to = Infinity;
    else this.#spans.push({ from, to: Infinity });
    this.#open++;
    return () => {
      const span = this.#spans.at(-1);
      if (--this.#open === 0 && span) span.to = Date.now() + 1;
    };
  }

  includes(at: number): boolean {
    // Some file systems keep only whole seconds, or even ones.
    const latest = at % 1000 === 0 ? at + 2000 : at;
    return this.#spans.some(({ from, to }) => latest >= from && at <= to);
  }
}

import type { Answer } from '../../shared/protocol/script.ts';

interface Numbered {
  key: string;
  order: number;
  answer: Answer;
}

/**
 * Hands out answers in the order of the journal. A script sees nothing else of the world, so at a resume it then takes the
 * same path, even if it collects results as they come.
 */
export class Answers {
  readonly #remembered = new Map<string, Numbered>();
  /** Those that the script waits for, the next at the end. */
  readonly #due: Numbered[] = [];
  /** The keys of the agents whose answers the script waits for. */
  readonly #agents = new Set<string>();
  #latestAgent = 0;
  #count = 0;

  remember(key: string, answer: Answer): void {
    this.#remembered.set(key, { key, answer, order: ++this.#count });
  }

  expectAgent(key: string): void {
    this.#agents.add(key);
  }

  /** Whether this step was answered before an agent that the script has now heard. It may then have been about other files. */
  isStale(key: string): boolean {
    return (this.#remembered.get(key)?.order ?? Infinity) < this.#latestAgent;
  }

  /** Makes an answer due, and tells whether there is one. */
  recall(key: string): boolean {
    const found = this.#remembered.get(key);
    if (!found) return false;
    this.#remembered.delete(key);
    let [low, high] = [0, this.#due.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#due[middle]?.order ?? 0) > found.order) low = middle + 1;
      else high = middle;
    }
    this.#due.splice(low, 0, found);
    return true;
  }

  next(): Numbered | undefined {
    const next = this.#due.pop();
    if (next && this.#agents.delete(next.key)) this.#latestAgent = Math.max(this.#latestAgent, next.order);
    return next;
  }
}

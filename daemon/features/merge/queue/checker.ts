import type { Turn } from '../../../runtime/turn.ts';
import type { Refusal } from './entrant.ts';
import type { Scratch } from './scratch.ts';

export class Checker {
  readonly #scratch: Scratch;

  constructor(_turn: Turn, scratch: Scratch) {
    this.#scratch = scratch;
  }

  async search(): Promise<{ good: number; failure?: Refusal }> {
    return { good: this.#scratch.links.length };
  }
}

import { RUN_FOLDER } from '../../shared/domain/workflow.ts';
import type { Answer, StepRequest } from '../../shared/protocol/script.ts';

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
  /** The order of the latest change that the script has heard of in each place, and of the latest work anywhere. */
  readonly #latestChanges = new Map<string, number>();
  #latestWork = 0;
  #count = 0;

  remember(key: string, answer: Answer): void {
    this.#remembered.set(key, { key, answer, order: ++this.#count });
  }

  expectAgent(key: string): void {
    this.#agents.add(key);
  }

  /** The stored answer, if it is older than a change to its files that the script has heard of. A question is about all work. */
  outdated(key: string, isQuestion: boolean): Answer | undefined {
    const { order = Infinity, answer } = this.#remembered.get(key) ?? {};
    const isOlder = isQuestion
      ? order < this.#latestWork
      : answer?.places?.some((place) => order < (this.#latestChanges.get(place) ?? 0));
    return isOlder ? answer : undefined;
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
    if (!next) return undefined;
    const { key, order, answer } = next;
    const { changed } = answer;
    if (this.#agents.delete(key) || changed !== undefined) this.#latestWork = Math.max(this.#latestWork, order);
    if (changed !== undefined) this.#latestChanges.set(changed, Math.max(this.#latestChanges.get(changed) ?? 0, order));
    return next;
  }
}

/**
 * Whether an outdated step is to be taken again. A verdict on a worktree is, or work would land on the strength of it. Edits
 * are never made twice, and in the run's own folder any change would outdate everything after it.
 */
export function isToRenew(request: StepRequest, { places, changed }: Answer): boolean {
  const isInWorktree = !places?.includes(RUN_FOLDER);
  if ('prompt' in request) return isInWorktree && changed === undefined;
  return 'command' in request ? isInWorktree || request.repeatable === true : true;
}

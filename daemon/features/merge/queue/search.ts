// Which batches a merge queue checks, and how it finds the change that spoils one. It knows nothing of git.

/** Up to here, one run on all that is left costs less than a series of smaller batches. */
const FEW_FAILURES = 3;

/** How many changes to try at once: all of them, until failures turn out to be common. */
export class BatchSize {
  value = Infinity;
  #seen = 0;
  #failures = 0;

  /** So many changes have passed, and with `hasFailure` the next one has not. */
  learn(passed: number, hasFailure: boolean): void {
    this.#seen += passed + Number(hasFailure);
    if (!hasFailure) this.value *= 2;
    else if (++this.#failures > FEW_FAILURES) this.value = Math.floor(this.#seen / this.#failures);
  }
}

/**
 * Given that no changes pass and `total` fail, finds a number that pass and that fail with one more. Those have been
 * seen to pass together, whatever the changes do to each other.
 */
export async function bisect<Failure>(
  total: number,
  failure: Failure,
  failureOf: (count: number) => Promise<Failure | undefined>,
): Promise<{ good: number; failure: Failure }> {
  let [good, bad] = [0, { count: total, failure }];
  while (bad.count - good > 1) {
    const count = (good + bad.count) >> 1;
    const found = await failureOf(count);
    if (found) bad = { count, failure: found };
    else good = count;
  }
  return { good, failure: bad.failure };
}

/** `Promise.withResolvers`, which Node 20 lacks. */
export function deferred<T>(): { promise: Promise<T>; resolve: (value: T) => void } {
  let resolve: (value: T) => void = () => {};
  const promise = new Promise<T>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}

/** Stops waiting for work that others may share, and rejects with the signal's reason. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    else signal.addEventListener('abort', abort, { once: true });
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

/** Waits so long for work that goes on by itself, whether or not it succeeds. */
export function atMost(ms: number, work: Promise<unknown>): Promise<unknown> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms);
    void work.then(resolve, () => resolve(undefined)).then(() => clearTimeout(timer));
  });
}

/** Gives a function that runs each action once the one before has settled. */
export function serializer(): <T>(action: () => T | Promise<T>) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  return (action) => {
    const result = last.then(action);
    last = result.catch(() => {});
    return result;
  };
}

/** Maps with so many at work at once. After a failure no more are begun, and it rejects once none is left at work. */
export async function inLanes<Item, Result>(
  lanes: number,
  items: Item[],
  action: (item: Item, place: number) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  const failures: unknown[] = [];
  const rest = items.entries();
  async function lane(): Promise<void> {
    for (const [place, item] of rest) {
      if (failures.length > 0) return;
      results[place] = await action(item, place);
    }
  }
  const started = Array.from({ length: Math.min(lanes, items.length) }, lane);
  await Promise.all(started.map((each) => each.catch((error: unknown) => failures.push(error))));
  if (failures.length > 0) throw failures[0];
  return results;
}

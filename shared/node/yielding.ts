import { setImmediate } from 'node:timers/promises';

const ITEMS_BETWEEN_YIELDS = 100;

/** For a long loop of synchronous work, so that other requests, such as a kill, get their turn. */
export async function* yielding<T>(items: Iterable<T>): AsyncGenerator<T> {
  let count = 0;
  for (const item of items) {
    yield item;
    if (++count % ITEMS_BETWEEN_YIELDS === 0) await setImmediate();
  }
}

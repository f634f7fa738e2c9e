import { type Duplex, pipeline } from 'node:stream';

/** Joins two connections. Each may end its half and go on reading, and a failure of one ends both. */
export function splice(a: Duplex, b: Duplex): void {
  a.allowHalfOpen = b.allowHalfOpen = true;
  pipeline(a, b, () => {});
  pipeline(b, a, () => {});
}

// The package's main entry would put all of it in the daemon's start.
import { diffArrays } from 'diff/lib/diff/array.js';

/** The diff's time is quadratic in this. */
const MAX_DIFFERENCES = 2000;

/** For each item of `after`, its index in `before` if it was kept. Null if the two are too different to tell. */
export function align(before: string[], after: string[]): (number | undefined)[] | null {
  // What only one side has cannot have been kept, and would only slow the comparison.
  const [olds, news] = [inBoth(before, after), inBoth(after, before)];
  const changes = diffArrays(olds.items, news.items, { maxEditLength: MAX_DIFFERENCES });
  if (!changes) return null;
  const kept = Array.from<number | undefined>({ length: after.length });
  let [old, next] = [0, 0];
  for (const { added, removed, count } of changes) {
    if (!added && !removed)
      for (let step = 0; step < count; step++) kept[news.indexes[next + step] ?? 0] = olds.indexes[old + step];
    if (!added) old += count;
    if (!removed) next += count;
  }
  return kept;
}

function inBoth(all: string[], others: string[]): { items: string[]; indexes: number[] } {
  const known = new Set(others);
  return {
    items: all.filter((item) => known.has(item)),
    indexes: [...all.keys()].filter((index) => known.has(all[index] ?? '')),
  };
}

import { diffArrays } from 'diff';

/** A comparison takes time by the square of this. */
const MAX_DIFFERENCES = 2000;

/** For each item of `after`, its index in `before` if it was kept. Null if the two are too different to tell. */
export function align(before: string[], after: string[]): (number | undefined)[] | null {
  // What only one side has cannot have been kept, and would only slow the comparison.
  const [olds, news] = [shared(before, after), shared(after, before)];
  const changes = diffArrays(olds.items, news.items, { maxEditLength: MAX_DIFFERENCES });
  if (!changes) return null;
  const kept = Array.from<number | undefined>({ length: after.length });
  let [old, next] = [0, 0];
  for (const { added, removed, count } of changes) {
    if (!added && !removed)
      for (let step = 0; step < count; step++) kept[news.places[next + step] ?? 0] = olds.places[old + step];
    if (!added) old += count;
    if (!removed) next += count;
  }
  return kept;
}

function shared(all: string[], others: string[]): { items: string[]; places: number[] } {
  const known = new Set(others);
  return {
    items: all.filter((item) => known.has(item)),
    places: [...all.keys()].filter((place) => known.has(all[place] ?? '')),
  };
}

import type { RefMove } from '../git/refs.ts';
import { byPath, type Delta, type Edit, isSame } from './edits.ts';

/**
 * Joins deltas that came one after another. A path keeps several edits, in their order, where someone else changed it
 * between two of them.
 */
export function squash(deltas: Delta[]): Delta {
  const chains = new Map<string, Edit[]>();
  for (const edit of deltas.flatMap(({ edits }) => edits)) {
    const chain = chains.get(edit.path) ?? [];
    const last = chain.at(-1);
    if (last && isSame(last.after, edit.before)) last.after = edit.after;
    else chain.push({ ...edit });
    chains.set(edit.path, chain);
  }

  // A ref that someone else moved in between goes back only as far as their move.
  const moves = new Map<string, RefMove>();
  for (const move of deltas.flatMap((delta) => delta.moves)) {
    const last = moves.get(move.name);
    moves.set(move.name, last?.after === move.before ? { ...move, before: last.before } : move);
  }
  return {
    edits: [...chains.values()]
      .flat()
      .filter(({ before, after }) => !isSame(before, after))
      .sort(byPath),
    moves: [...moves.values()].filter(({ before, after }) => before !== after),
  };
}

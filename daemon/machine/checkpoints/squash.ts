import type { RefMove } from '../git/refs.ts';
import { byPath, type Delta, type Edit, isSame } from './edits.ts';

/**
 * Joins deltas that came one after another. Where someone else changed a file between two of them, the later edit
 * cannot be joined to the earlier, and goes into the next layer.
 */
export function squash(deltas: Delta[]): { layers: Edit[][]; moves: RefMove[] } {
  const chains = new Map<string, Edit[]>();
  for (const edit of deltas.flatMap(({ edits }) => edits)) {
    const chain = chains.get(edit.path) ?? [];
    const last = chain.at(-1);
    if (last && isSame(last.after, edit.before)) last.after = edit.after;
    else chain.push({ ...edit });
    chains.set(edit.path, chain);
  }
  const layers: Edit[][] = [];
  for (const chain of chains.values()) {
    for (const [place, edit] of chain.filter(({ before, after }) => !isSame(before, after)).entries())
      (layers[place] ??= []).push(edit);
  }

  // A ref that someone else moved in between goes back only as far as their move.
  const moves = new Map<string, RefMove>();
  for (const move of deltas.flatMap((delta) => delta.moves)) {
    const last = moves.get(move.name);
    moves.set(move.name, last?.after === move.before ? { ...move, before: last.before } : move);
  }
  return {
    layers: layers.map((edits) => edits.sort(byPath)),
    moves: [...moves.values()].filter(({ before, after }) => before !== after),
  };
}

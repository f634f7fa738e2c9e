import { combine } from '../../machine/checkpoints/combine.ts';
import { type Delta, type Edit, editsBetween, fileEdits, reversed } from '../../machine/checkpoints/edits.ts';
import { squash } from '../../machine/checkpoints/squash.ts';
import type { Store } from '../../machine/checkpoints/store.ts';
import type { Git } from '../../machine/git/run.ts';

/**
 * One edit for each path. Where others changed a file between two deltas, it starts from the last version with the deltas
 * taken back, so that their changes do not show. If that cannot be done, it starts from the first version.
 */
export async function netEdits(store: Store, git: Git, deltas: Delta[]): Promise<Edit[]> {
  const { layers } = squash(deltas);
  if (layers.length <= 1) return layers.flat();
  const first = new Map(layers[0]?.map(({ path, before }) => [path, before]));
  const last = new Map(layers.flat().map(({ path, after }) => [path, after]));
  const interrupted = new Set(layers[1]?.map(({ path }) => path));
  const backwards = layers.toReversed().map((edits) => ({
    edits: fileEdits(edits)
      .filter(({ path }) => interrupted.has(path))
      .map(reversed),
  }));
  const combined = await combine(store, git, store.asCheckout().root, backwards, { instead: last });
  const conflicts = new Set(combined.layers.flatMap((layer) => layer.conflicts));
  const starts = new Map(combined.edits.map(({ path, after }) => [path, after]));
  for (const path of interrupted)
    if (!conflicts.has(path)) first.set(path, (starts.has(path) ? starts : last).get(path) ?? null);
  const paths = [...first.keys()];
  return editsBetween(
    paths,
    [...first.values()],
    paths.map((path) => last.get(path) ?? null),
  );
}

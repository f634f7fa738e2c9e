import { combine } from '../../machine/checkpoints/combine.ts';
import { withHiddenDeletions } from '../../machine/checkpoints/delta.ts';
import { type Delta, type Edit, editsBetween, reversed } from '../../machine/checkpoints/edits.ts';
import { squash } from '../../machine/checkpoints/squash.ts';
import type { Store } from '../../machine/checkpoints/store.ts';
import type { Git } from '../../machine/git/run.ts';

/**
 * One edit for each path. Where others changed a file between two deltas, it starts from the last version with the deltas
 * taken back, so that their changes do not show. If that cannot be done, it starts from the first version.
 */
export async function netEdits(store: Store, git: Git, deltas: Delta[]): Promise<Edit[]> {
  const { edits } = squash(await withHiddenDeletions(store.perform, deltas));
  const first = new Map(edits.toReversed().map(({ path, before }) => [path, before]));
  const last = new Map(edits.map(({ path, after }) => [path, after]));
  const interrupted = new Set(edits.flatMap(({ path }, place) => (edits[place + 1]?.path === path ? path : [])));
  const backwards = edits
    .filter(({ path }) => interrupted.has(path))
    .map(reversed)
    .reverse();
  const combined = await combine(store, git, store.asCheckout().root, [{ edits: backwards }], { instead: last });
  const conflicts = new Set(combined.layers[0]?.conflicts);
  const starts = new Map([...last, ...combined.edits.map(({ path, after }) => [path, after] as const)]);
  for (const path of interrupted) if (!conflicts.has(path)) first.set(path, starts.get(path) ?? null);
  const paths = [...last.keys()];
  return editsBetween(
    paths,
    paths.map((path) => first.get(path) ?? null),
    [...last.values()],
  );
}

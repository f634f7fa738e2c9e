import { randomUUID } from 'node:crypto';
import type { Peer } from '../../shared/protocol/peer.ts';
import { combine } from '../machine/checkpoints/combine.ts';
import { toText } from '../machine/checkpoints/edits.ts';
import type { Store } from '../machine/checkpoints/store.ts';
import type { Git } from '../machine/git/run.ts';
import type { Change, PackLink } from './link.ts';
import { fetchFiles } from './objects.ts';

/**
 * Makes the other end's change in `root`. Where both have changed the same lines, the file gets conflict markers, so that
 * neither change is lost. Only within `store.use`.
 */
export async function takeChange(
  git: Git,
  store: Store,
  sender: Pick<Peer<PackLink>, 'request'>,
  root: string,
  change: Change,
): Promise<void> {
  await fetchFiles(git, store, sender, change);
  const layer = { edits: await store.perform('compare', change.base, change.tree) };
  const { edits } = await combine(store, git, root, [layer], { markers: true });
  git.signal?.throwIfAborted();
  const [movedOn] = await store.perform('writeEdits', root, edits, randomUUID());
  if (movedOn) throw new Error(`${toText(movedOn)} changed while it was being copied`);
}

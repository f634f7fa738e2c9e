// Asks git which of a checkout's files count, and stores exactly their bytes.
import { unlessAborted } from '../../../shared/domain/async.ts';
import type { Checkout } from '../../../shared/domain/workspace.ts';
import { entriesOf, type Git, run } from '../git/run.ts';
import { toBytes } from './edits.ts';
import { UNLIMITED } from './limits.ts';
import type { Checkpoint } from './operations.ts';
import { type StoreOwner, scanOptions } from './scan-options.ts';
import type { Snapshot } from './snapshot.ts';
import type { Store } from './store.ts';

/** Files that count although git ignores them: those in `also`, and those that the stored tree `since` has. */
export interface Unignored {
  also?: string[];
  since?: string;
}

/** Only within `store.use`. */
export async function snapshotOf(
  owner: StoreOwner & { store: Store },
  git: Git,
  checkout: Checkout,
  { also = [], since }: Unignored = {},
): Promise<Snapshot> {
  const { perform } = owner.store;
  const taking = perform('checkpoint', checkout.root, scanOptions(owner, git.env, UNLIMITED));
  const [checkpoint, listing] = await Promise.all([
    git.signal ? unlessAborted(taking, git.signal) : taking,
    run(git, checkout, ['ls-files', '-z', '-t', '--cached', '--others', '--exclude-standard'], { encoding: 'latin1' }),
  ]);
  const rows = entriesOf(listing);
  const pathOf = (row: string) => row.slice(2).replace(/\/$/, '');
  const listed = [...rows.map(pathOf), ...also.map(toBytes)];
  const skipped = rows.filter((row) => row.startsWith('S ')).map(pathOf);
  return perform('snapshot', checkout.root, (checkpoint as Checkpoint).tree, { listed, skipped }, since ?? null);
}

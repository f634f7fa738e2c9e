// Asks git which of a checkout's files count, and stores exactly their bytes.
import { relative } from 'node:path';
import { unlessAborted } from '../../../shared/domain/async.ts';
import type { Checkout } from '../../../shared/domain/workspace.ts';
import { patternBelow } from '../../../shared/node/paths.ts';
import { planOf } from '../dependency-plan.ts';
import { freshIndexOf } from '../git/fresh-index.ts';
import { entriesOf, type Git, type Location, run } from '../git/run.ts';
import { isPlainFolder } from '../git/submodules.ts';
import { folderOf, foldersAbove, hasContent, toBytes } from './edits.ts';
import { UNLIMITED } from './limits.ts';
import type { Checkpoint, Perform } from './operations.ts';
import { type StoreOwner, scanOptions } from './scan-options.ts';
import type { Snapshot } from './snapshot.ts';
import type { Store } from './store.ts';

/** Files that count although git ignores them: those in `also`, and those that the stored tree `since` has. */
export interface Unignored {
  also?: string[];
  since?: string;
}

/** What a worktree or a runner's copy was given besides its own repository's files. */
export interface Extras {
  /** The stored tree. */
  supplied?: string;
  submodules?: Exclude<Location, string>[];
  /** Paths below the root, which never count. For a worktree they are known. */
  dependencies?: string[] | Promise<string[]>;
}

const LIST = ['ls-files', '-z', '-t', '--cached', '--others', '--exclude-standard'];
const MAX_PLACES = 50;

/** `checkpoint` is the tree of one that has just been taken. Only within `store.use`. */
export async function snapshotOf(
  owner: StoreOwner & { store: Store },
  git: Git,
  checkout: Checkout & Extras,
  { also = [], since, checkpoint: taken }: Unignored & { checkpoint?: string } = {},
): Promise<Snapshot> {
  const { perform } = owner.store;
  const taking = taken
    ? Promise.resolve({ tree: taken })
    : perform('checkpoint', checkout.root, scanOptions(owner, git.env, UNLIMITED));
  const places = taken && since ? await placesToList(perform, checkout, since, taken) : undefined;
  const [checkpoint, own, inner, dependencies] = await Promise.all([
    git.signal ? unlessAborted(taking, git.signal) : taking,
    places?.length === 0 ? '' : run(git, checkout, [...LIST, '--', ...(places ?? [])], { encoding: 'latin1' }),
    listSubmodules(git, checkout),
    checkout.dependencies ?? planOf(checkout.root).paths,
  ]);
  const rows = [entriesOf(own), ...inner.values()].flat();
  const pathOf = (row: string) => row.slice(2).replace(/\/$/, '');
  const counts = outside(dependencies);
  const listing = {
    listed: rows.map(pathOf).filter(counts),
    skipped: rows.filter((row) => row.startsWith('S ')).map(pathOf),
    also: also.map(toBytes).filter(counts),
    submodules: [...inner.keys()],
    supplied: checkout.supplied,
  };
  const snapshot = await perform('snapshot', checkout.root, (checkpoint as Checkpoint).tree, listing, since ?? null);
  return {
    ...snapshot,
    ignored: snapshot.ignored.filter(([path]) => counts(path)),
    unsaved: snapshot.unsaved.filter((path) => counts(toBytes(path))),
  };
}

/**
 * The files of `since` count whatever git says. So unless its index marks some, git need list only the folders in which a path has
 * come or gone. Undefined stands for all.
 */
async function placesToList(perform: Perform, checkout: Checkout, since: string, checkpoint: string) {
  if (!freshIndexOf(checkout)?.skipsNothing) return undefined;
  const edits = await perform('compare', since, checkpoint);
  const places = new Set<string>();
  for (const { path, before, after } of edits) {
    if ((hasContent(before) && hasContent(after)) || foldersAbove(path).some((folder) => places.has(folder))) continue;
    places.add(path.includes('/') ? folderOf(path) : path);
    // An argument is text, and git may compare it in another normal form.
    if (places.size > MAX_PLACES || /[^ -~]/.test(path)) return undefined;
  }
  return [...places];
}

/** Tells whether a byte string is neither one of these paths, which are text, nor below one. */
export function outside(paths: string[]): (path: string) => boolean {
  const below = new RegExp(paths.map((path) => patternBelow(toBytes(path))).join('|') || '(?!)');
  return (path) => !below.test(path);
}

/** By submodule, its rows with paths from the top. One that git cannot read is then like any other inner repository. */
async function listSubmodules(git: Git, { root, submodules = [] }: Checkout & Extras): Promise<Map<string, string[]>> {
  const lists = new Map<string, string[]>();
  for (const submodule of submodules) {
    if (!(await isPlainFolder(submodule.root))) continue;
    const path = toBytes(relative(root, submodule.root));
    const listing = await run(git, submodule, LIST, { encoding: 'latin1' }).catch(() => git.signal?.throwIfAborted());
    if (listing !== undefined)
      lists.set(
        path,
        entriesOf(listing).map((row) => `${row.slice(0, 2)}${path}/${row.slice(2)}`),
      );
  }
  return lists;
}

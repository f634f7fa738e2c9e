// What git and a snapshot find in a worktree. They are asked again only once something that they go by has changed.
import { unlessAborted } from '../../../shared/domain/async.ts';
import type { Submodule } from '../../../shared/domain/workspace.ts';
import { newCache } from '../../../shared/node/cache.ts';
import { UNLIMITED } from '../../machine/checkpoints/limits.ts';
import type { ScanOptions } from '../../machine/checkpoints/scan.ts';
import { scanOptions } from '../../machine/checkpoints/scan-options.ts';
import type { Snapshot } from '../../machine/checkpoints/snapshot.ts';
import type { Baseline } from '../../machine/checkpoints/supply.ts';
import { snapshotOf } from '../../machine/checkpoints/take-snapshot.ts';
import { findInstalls } from '../../machine/dependencies/find.ts';
import { readHead, type Staged, stagedSince } from '../../machine/git/checkout.ts';
import type { Git } from '../../machine/git/run.ts';
import { submodulesWithCommits } from '../../machine/git/submodules.ts';
import type { Services, Turn } from '../../runtime/turn.ts';
import { users, type WorktreeOwner } from './worktrees.ts';

const REMEMBERED_CHARS = 4_000_000;

export interface Findings {
  head: string;
  snapshot: Snapshot;
  /** Where its index differs from the commit that it started on. */
  staged: Staged[];
  withCommits: Submodule[];
}

interface Circumstances extends Pick<ScanOptions, 'since'> {
  /** A turn in the worktree that runs no command just now. */
  idle?: Turn;
}

/** As JSON, by the fingerprint and the question. */
const remembered = newCache<string>(REMEMBERED_CHARS, (findings, key) => key.length + findings.length);

/**
 * Scans the worktree, and gives a function to ask about it, for which the files in `also` count even if git ignores them.
 * Only within `store.use`.
 */
export async function examine(services: Services, git: Git, owner: WorktreeOwner, { idle, since }: Circumstances = {}) {
  const { id, worktree } = owner;
  const { store } = services;
  // A command could change a file while git looks and then put it back, which the fingerprint would not show.
  const isAtRest = [...(users.get(id) ?? [])].every((turn) => turn === idle);
  const scanning = store.perform('fingerprint', worktree, { ...scanOptions(services, git.env, UNLIMITED), since });
  const { checkpoint, fingerprint } = await (git.signal ? unlessAborted(scanning, git.signal) : scanning);

  async function find({ start, supplied }: Baseline, also: string[] = []): Promise<Findings> {
    const key = JSON.stringify([fingerprint, worktree.createdAt, worktree.head, start, supplied, also]);
    const known = remembered.get(key);
    if (known) return JSON.parse(known);
    const checkout = { ...worktree, supplied, dependencies: findInstalls(store.perform, git, worktree, checkpoint) };
    const [head, snapshot, staged, withCommits] = await Promise.all([
      readHead(git, worktree),
      snapshotOf(services, git, checkout, { also, since: start, checkpoint }),
      stagedSince(git, worktree, worktree.head),
      submodulesWithCommits(git, worktree),
    ]);
    const findings = { head, snapshot, staged, withCommits };
    if (fingerprint && isAtRest) {
      for (const tree of [snapshot.tree, snapshot.whole]) store.keep(id, 'tree', tree);
      remembered.set(key, JSON.stringify(findings));
    }
    return findings;
  }
  return { fingerprint, find };
}

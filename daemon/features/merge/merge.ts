import { inLanes } from '../../../shared/domain/async.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { isRunning } from '../../../shared/domain/record.ts';
import type { Checkout, MergeResult } from '../../../shared/domain/workspace.ts';
import { combine, type Layer } from '../../machine/checkpoints/combine.ts';
import { filesOf, toText, filesUnder } from '../../machine/checkpoints/edits.ts';
import { LABELS } from '../../machine/checkpoints/labels.ts';
import { snapshotOf } from '../../machine/checkpoints/take-snapshot.ts';
import { findCheckout } from '../../machine/git/checkout.ts';
import type { Git } from '../../machine/git/run.ts';
import { withLocks } from '../../machine/path-locks.ts';
import type { Secrets } from '../../machine/secrets/secrets.ts';
import type { Services } from '../../runtime/turn.ts';
import { AT_ONCE, withFolders } from '../checkpoints/rewrite.ts';
import { leftBehindBy } from '../worktrees/left-behind.ts';
import { joinLeftovers, type Share, writeShares } from './shares.ts';
import { workIn } from '../worktrees/work.ts';
import {
  contributorsOf,
  hasWorktree,
  statusOfWork,
  users,
  type WorktreeOwner,
  worktreePath,
} from '../worktrees/worktrees.ts';

export interface MergeOptions {
  markers: boolean;
  /** Those of whoever asks, for masking what is saved. */
  secrets: Secrets;
  /** Throws if the merge may not change these files. */
  check?: (paths: string[]) => Promise<void>;
}

type Merged = Omit<MergeResult, 'skipped'>;

const NOTHING: Merged = {
  merged: [],
  files: [],
  commits: [],
  conflicts: [],
  rejected: [],
  kept: [],
  saved: [],
  warnings: [],
};

/** Merges the worktree of an agent, or those of the completed descendants of one that has none, and removes them. */
export async function mergeWorktrees(
  services: Services,
  git: Git,
  id: string,
  options: MergeOptions,
): Promise<MergeResult> {
  const { registry, home } = services;
  const ids = await worktreesUnder(services, id);
  return registry.use(id, ({ lineage }) => {
    const above = lineage.slice(1);
    const folders = [...ids, ...above.map((agent) => agent.id)].map((each) => worktreePath(home, each));
    return withLocks(folders, async () => {
      const { owners, skipped } = await chooseOwners(services, id, ids);
      const origin = originOf(owners);
      if (!origin) return { ...NOTHING, skipped };
      // Into its parent's worktree, while there is one.
      const into =
        above.find(({ record }) => hasWorktree(record))?.record.worktree ?? (await findCheckout(git, origin));
      const merged = await withFolders(services, [into.root], () =>
        registry.keeping(ids, () => mergeOwners(services, git, id, owners, into, options)),
      );
      return { ...merged, skipped };
    });
  });
}

/** The ids of those that still have one. */
export async function worktreesUnder({ registry }: Services, id: string): Promise<string[]> {
  const contributors = await contributorsOf(registry, id);
  const source = contributors[0]?.queue?.source;
  if (source)
    throw new AgentdError('usage', `${id} is itself a merge. Resume it, or merge what it has left of ${source}.`);
  const busy = contributors.find(
    (record) => isRunning(record) && (record.worktree || record.members || record.workflow),
  );
  if (busy) throw stillRunning(busy.id);
  if (!contributors.some(({ worktree }) => worktree)) {
    throw new AgentdError(
      'usage',
      `${id} has no worktree of its own, so its changes are already in the folder that it worked in.`,
    );
  }
  return contributors.filter(hasWorktree).map((record) => record.id);
}

/** Work that is not complete is merged only by its own id. */
export async function chooseOwners({ registry }: Services, id: string, ids: string[]) {
  const owners: WorktreeOwner[] = [];
  const skipped: MergeResult['skipped'] = [];
  for (const each of ids) {
    const [user] = users.get(each) ?? [];
    if (user) throw stillRunning(user.agent.id);
    // Another merge may have come first.
    const record = await registry.record(each);
    if (!hasWorktree(record)) continue;
    const status = await statusOfWork(registry, record);
    if (each === id || status === 'completed') owners.push(record);
    else skipped.push({ id: each, status });
  }
  return { owners, skipped };
}

export function originOf(owners: WorktreeOwner[]): string | undefined {
  const [origin, another] = new Set(owners.map(({ worktree }) => worktree.origin));
  if (!another) return origin;
  throw new AgentdError(
    'usage',
    `These are worktrees of both ${origin} and ${another}. Merge each agent by its own id.`,
  );
}

async function mergeOwners(
  services: Services,
  git: Git,
  id: string,
  owners: WorktreeOwner[],
  into: Checkout,
  { markers, secrets, check }: MergeOptions,
): Promise<Merged> {
  const { root } = into;
  const { edits, shares, conflicts } = await planMerge(services, git, owners, into, markers);
  await check?.(filesUnder(root, edits));
  if (conflicts.length > 0 && !markers) return { ...NOTHING, conflicts };

  const leftovers = await writeShares(services, git, { id, root, edits, shares, secrets });
  return {
    ...NOTHING,
    merged: owners.map((owner) => owner.id),
    files: filesOf(edits),
    conflicts,
    ...joinLeftovers(leftovers),
  };
}

/** Works out what the merge would write, and writes nothing. */
async function planMerge(services: Services, git: Git, owners: WorktreeOwner[], into: Checkout, markers: boolean) {
  const { store } = services;
  const works = await inLanes(AT_ONCE, owners, async (owner) => {
    const work = await workIn(services, git, owner);
    return { owner, work, left: await leftBehindBy(services.registry, git, owner, work) };
  });

  let now: Promise<{ tree: string }> | undefined;
  const layers = works.map(
    ({ owner, work: { edits, start } }): Layer => ({
      edits,
      labels: { ...LABELS, theirs: owner.id },
      async findAdded() {
        const { tree } = await (now ??= snapshotOf(services, git, into));
        return (await store.perform('compare', start, tree)).filter(({ before }) => !before);
      },
    }),
  );
  const combined = await combine(store, git, into.root, layers, { markers });
  const shares = works.map((each, place): Share => ({ ...each, edits: combined.layers[place]?.edits ?? [] }));
  const conflicts: MergeResult['conflicts'] = [];
  for (const [place, { owner, work }] of works.entries()) {
    // A queue's repair may have left markers in the worktree.
    const marked = await store.perform('findMarked', work.edits, owner.id);
    const files = [...new Set([...(combined.layers[place]?.conflicts ?? []), ...marked])].map(toText);
    if (files.length > 0) conflicts.push({ id: owner.id, files });
  }
  return { edits: combined.edits, shares, conflicts };
}

const stillRunning = (id: string) =>
  new AgentdError('conflict', `${id} is still running, so nothing was merged. Wait for it to end, or stop it.`);

// Writes what a merge has worked out, records it, and removes the worktrees.
import { join } from 'node:path';
import type { Moment } from '../../../shared/domain/changes.ts';
import { inLanes } from '../../../shared/domain/async.ts';
import type { NewEvent } from '../../../shared/domain/events.ts';
import type { MergeResult, Worktree } from '../../../shared/domain/workspace.ts';
import { type Edit, filesUnder } from '../../machine/checkpoints/edits.ts';
import { squash } from '../../machine/checkpoints/squash.ts';
import type { Rewrite } from '../../machine/checkpoints/unfinished.ts';
import type { RefMove } from '../../machine/git/refs.ts';
import type { Git } from '../../machine/git/run.ts';
import { withLocks } from '../../machine/path-locks.ts';
import type { Secrets } from '../../machine/secrets/secrets.ts';
import type { Services } from '../../runtime/turn.ts';
import { changeSetOf, listChangedFiles, momentsOf, nextOrder } from '../checkpoints/record.ts';
import { AT_ONCE, rewrite, storeParts } from '../checkpoints/rewrite.ts';
import { addWriter } from '../conflicts/writers.ts';
import type { LeftBehind } from '../worktrees/left-behind.ts';
import { measuredAs, type Work } from '../worktrees/work.ts';
import { discardWorktree, saveIgnored, stateEvents, type WorktreeOwner } from '../worktrees/worktrees.ts';

/** One agent's part in a merge. */
export interface Share {
  owner: WorktreeOwner;
  work: Work;
  left: LeftBehind;
  /** What its work comes to in the folder that it is merged into. */
  edits: Edit[];
  /** Of the branch, to its commit. */
  moves?: RefMove[];
}

export type Leftovers = Pick<MergeResult, 'kept' | 'saved' | 'warnings'>;

interface Merge<Each extends Share> {
  /** The node in whose journal it is. */
  id: string;
  root: string;
  /** Of all shares together. */
  edits: Edit[];
  shares: Each[];
  /** Those of whoever asks, for masking what is saved. */
  secrets: Secrets;
  /** For a merge queue: where it stands, and what its journal is to say of each share. */
  queue?: { moment: Moment; eventOf(share: Each, leftovers: Leftovers): NewEvent };
}

/** All shares or none. Only within `withFolders`, and under the locks on their worktrees. */
export async function writeShares<Each extends Share>(
  services: Services,
  git: Git,
  { id, root, edits, shares, secrets, queue }: Merge<Each>,
): Promise<Leftovers[]> {
  const events: Rewrite['events'] = [];
  const all: Leftovers[] = [];
  for (const share of shares) {
    const leftovers = await leftoversOf(services, share, secrets);
    all.push(leftovers);
    for (const event of await mergeEvents(services, share, root, queue && { [id]: queue.moment }))
      events.push([share.owner.id, event]);
    if (queue) events.push([id, queue.eventOf(share, leftovers)]);
  }
  const part = { root, edits, moves: squash(shares.map(({ moves = [] }) => ({ edits: [], moves }))).moves };
  const parts = await storeParts(services, id, [part]);
  await rewrite(services, git, { kind: 'merge', id, order: nextOrder(), parts, events }, [part]);

  await creditFiles(services, root, shares);
  const going = shares.filter(({ left }) => !left.stays);
  await inLanes(AT_ONCE, going, ({ owner }) => discardWorktree(services, git, owner));
  return all;
}

export const joinLeftovers = (all: Leftovers[]): Leftovers => ({
  kept: all.flatMap(({ kept }) => kept),
  saved: all.flatMap(({ saved }) => saved),
  warnings: all.flatMap(({ warnings }) => warnings),
});

async function leftoversOf(services: Services, { owner, work, left }: Share, secrets: Secrets): Promise<Leftovers> {
  const { folder, warning } = left.stays ? {} : await saveIgnored(services, owner, work, secrets);
  return {
    kept: work.inner.map((path) => join(owner.worktree.root, path)),
    saved: folder ? [folder] : [],
    warnings: warning ? [...left.warnings, warning] : left.warnings,
  };
}

/** What the agent's journal is to say once its share is in `root`. */
async function mergeEvents(
  services: Services,
  { owner, work, edits, moves = [], left: { stays } }: Share,
  root: string,
  ofQueue: Record<string, Moment> = {},
): Promise<NewEvent[]> {
  const { id } = owner;
  const own = await changeSetOf(services, [id], root, { edits: work.edits, moves: [] });
  const set = { ...(await changeSetOf(services, [id], root, { edits, moves })), work: own.delta };
  // One that stays is measured from here on.
  if (stays) services.store.keep(id, 'tree', work.tree);
  const worktree: Worktree = {
    ...measuredAs(owner, work),
    state: stays ? 'unmerged' : 'merged',
    start: stays ? work.tree : work.start,
  };
  return services.registry.use(id, (agent) => {
    // A merge is in none of the agent's own turns.
    const { [id]: _, ...moments } = momentsOf(agent);
    return [
      { type: 'changes.recorded', set: { ...set, moments: { ...moments, ...ofQueue } } },
      ...stateEvents(agent, worktree, work.files),
    ];
  });
}

/** Names each agent to the conflict check, and lists its files for those of its ancestors that work in `root`. */
async function creditFiles({ registry, home }: Services, root: string, shares: Share[]): Promise<void> {
  const written = shares.map(({ owner: { id }, edits }) => ({ id, paths: filesUnder(root, edits) }));
  for (const { id, paths } of written)
    await registry.use(id, ({ lineage }) => {
      const last = lineage.findIndex(({ record }) => record.worktree?.root === root);
      for (const node of lineage.slice(1, last < 0 ? undefined : last + 1)) listChangedFiles(node, paths);
    });
  // The lock on a file is given in the order of asking, so its writers stay in theirs.
  const writes = written.flatMap(({ id, paths }) => paths.map((path) => ({ id, path })));
  await inLanes(AT_ONCE, writes, ({ id, path }) =>
    withLocks([path], () => addWriter(home, path, { id, at: Date.now() })),
  );
}

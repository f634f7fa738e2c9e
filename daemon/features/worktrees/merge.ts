import { join } from 'node:path';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { isRunning } from '../../../shared/domain/record.ts';
import type { Checkout, MergeResult, Worktree } from '../../../shared/domain/workspace.ts';
import { combine, type Layer } from '../../machine/checkpoints/combine.ts';
import { type Edit, filesOf, toText } from '../../machine/checkpoints/edits.ts';
import type { Rewrite } from '../../machine/checkpoints/unfinished.ts';
import type { Git } from '../../machine/git/run.ts';
import { findCheckout } from '../../machine/git/snapshot.ts';
import { withLocks } from '../../machine/path-locks.ts';
import type { Secrets } from '../../machine/secrets/secrets.ts';
import type { Services } from '../../runtime/turn.ts';
import { changeSetOf, listChangedFiles, momentsOf, nextOrder } from '../checkpoints/record.ts';
import { rewrite, storeParts, withFolders } from '../checkpoints/rewrite.ts';
import { addWriter } from '../conflicts/writers.ts';
import { snapshotOf, type Work, workIn } from './work.ts';
import {
  contributorsOf,
  discardWorktree,
  hasWorktree,
  saveIgnored,
  stateEvents,
  users,
  worktreePath,
} from './worktrees.ts';
import type { WorktreeOwner } from './worktrees.ts';

export interface MergeOptions {
  markers: boolean;
  /** Those of whoever asks, for masking what is saved. */
  secrets: Secrets;
  /** Throws if the merge may not change these files. */
  check?: (paths: string[]) => Promise<void>;
}

type Merged = Omit<MergeResult, 'skipped'>;

const NOTHING: Merged = { merged: [], files: [], conflicts: [], kept: [], saved: [] };

/** Merges the worktree of an agent, or those of the completed descendants of one that has none, and removes them. */
export async function mergeWorktrees(
  services: Services,
  git: Git,
  id: string,
  options: MergeOptions,
): Promise<MergeResult> {
  const { registry, home } = services;
  const contributors = await contributorsOf(registry, id);
  const busy = contributors.find((record) => isRunning(record) && (record.worktree || record.kind === 'swarm'));
  if (busy) throw stillRunning(busy.id);
  if (!contributors.some(({ worktree }) => worktree)) {
    throw new AgentdError(
      'usage',
      `${id} has no worktree of its own, so its changes are already in the folder that it worked in.`,
    );
  }
  const ids = contributors.filter(hasWorktree).map((record) => record.id);

  return registry.use(id, ({ lineage }) => {
    const above = lineage.slice(1);
    const folders = [...ids, ...above.map((agent) => agent.id)].map((each) => worktreePath(home, each));
    return withLocks(folders, async () => {
      const owners: WorktreeOwner[] = [];
      const skipped: MergeResult['skipped'] = [];
      for (const each of ids) {
        const [user] = users.get(each) ?? [];
        if (user) throw stillRunning(user.agent.id);
        // Another merge may have come first.
        const record = await registry.record(each);
        if (!hasWorktree(record)) continue;
        if (each === id || record.status === 'completed') owners.push(record);
        else skipped.push({ id: each, status: record.status });
      }
      const [origin, another] = new Set(owners.map(({ worktree }) => worktree.origin));
      if (!origin) return { ...NOTHING, skipped };
      if (another)
        throw new AgentdError(
          'usage',
          `These are worktrees of both ${origin} and ${another}. Merge each agent by its own id.`,
        );
      // Into its parent's worktree, while there is one.
      const into =
        above.find(({ record }) => hasWorktree(record))?.record.worktree ?? (await findCheckout(git, origin));
      const merged = await withFolders(services, [into.root], () =>
        mergeOwners(services, git, id, owners, into, options),
      );
      return { ...merged, skipped };
    });
  });
}

async function mergeOwners(
  services: Services,
  git: Git,
  id: string,
  owners: WorktreeOwner[],
  into: Checkout,
  { markers, secrets, check }: MergeOptions,
): Promise<Merged> {
  const works: (Work & { owner: WorktreeOwner })[] = [];
  for (const owner of owners) works.push({ ...(await workIn(services, git, owner)), owner });
  const layers = works.map((work) => layerOf(services, git, into, work));
  const combined = await combine(services.store, git, into.root, layers, { markers });
  const conflicts = owners
    .map((owner, place) => ({ id: owner.id, files: combined.layers[place]?.conflicts.map(toText) ?? [] }))
    .filter(({ files }) => files.length > 0);
  const files = filesOf(combined.edits);
  await check?.(files.map((file) => join(into.root, file)));
  if (conflicts.length > 0 && !markers) return { ...NOTHING, conflicts };

  const events: Rewrite['events'] = [];
  const saved: string[] = [];
  for (const [place, { owner, ...work }] of works.entries()) {
    events.push(...(await eventsOf(services, owner, work, into.root, combined.layers[place]?.edits ?? [])));
    const folder = work.inner.length === 0 && (await saveIgnored(services, owner, work.ignored, secrets));
    if (folder) saved.push(folder);
  }
  const part = { root: into.root, edits: combined.edits, moves: [] };
  const parts = await storeParts(services, id, [part]);
  await rewrite(services, git, { kind: 'merge', id, order: nextOrder(), parts, events }, [part]);

  for (const [place, { owner, inner }] of works.entries()) {
    const paths = filesOf(combined.layers[place]?.edits ?? []).map((file) => join(into.root, file));
    for (const path of paths)
      await withLocks([path], () => addWriter(services.home, path, { id: owner.id, at: Date.now() }));
    await services.registry.use(owner.id, ({ lineage }) => {
      const last = lineage.findIndex(({ record }) => record.worktree?.root === into.root);
      for (const node of lineage.slice(1, last < 0 ? undefined : last + 1)) listChangedFiles(node, paths);
    });
    if (inner.length === 0) await discardWorktree(services, git, owner);
  }
  const kept = works.flatMap(({ owner, inner }) => inner.map((path) => join(owner.worktree.root, path)));
  return { merged: owners.map((owner) => owner.id), files, conflicts, kept, saved };
}

function layerOf(services: Services, git: Git, into: Checkout, { edits, start }: Work): Layer {
  async function findAdded(): Promise<Edit[]> {
    const { tree } = await snapshotOf(services, git, into);
    return (await services.store.perform('compare', start, tree)).filter(({ before }) => !before);
  }
  return { edits, findAdded };
}

/** What an agent's journal is to say once `edits` have brought its work into `root`. */
async function eventsOf(services: Services, owner: WorktreeOwner, work: Work, root: string, edits: Edit[]) {
  const { id } = owner;
  const own = await changeSetOf(services, [id], root, { edits: work.edits, moves: [] });
  const set = { ...(await changeSetOf(services, [id], root, { edits, moves: [] })), work: own.delta };
  // What a repository inside it holds has not been merged, so it stays, to be measured from here.
  const state: Partial<Worktree> =
    work.inner.length > 0 ? { state: 'unmerged', start: work.tree } : { state: 'merged' };
  if (state.start) services.store.keep(id, 'tree', state.start);
  return services.registry.use(id, (agent): Rewrite['events'] => {
    const { [id]: _, ...moments } = momentsOf(agent);
    const changed = stateEvents(agent, { ...owner.worktree, start: work.start, ...state }, work.files);
    return [{ type: 'changes.recorded' as const, set: { ...set, moments } }, ...changed].map((event) => [id, event]);
  });
}

const stillRunning = (id: string) =>
  new AgentdError('conflict', `${id} is still running, so nothing was merged. Wait for it to end, or stop it.`);

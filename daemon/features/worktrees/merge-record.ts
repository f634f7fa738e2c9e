// What a merge leaves in the journals.
import type { NewEvent } from '../../../shared/domain/events.ts';
import type { Worktree } from '../../../shared/domain/workspace.ts';
import type { Edit } from '../../machine/checkpoints/edits.ts';
import { withLocks } from '../../machine/path-locks.ts';
import type { Services } from '../../runtime/turn.ts';
import { changeSetOf, listChangedFiles, momentsOf } from '../checkpoints/record.ts';
import { addWriter } from '../conflicts/writers.ts';
import type { LeftBehind } from './left-behind.ts';
import type { Work } from './work.ts';
import { stateEvents, type WorktreeOwner } from './worktrees.ts';

/** One agent's part in a merge. */
export interface Share {
  owner: WorktreeOwner;
  work: Work;
  left: LeftBehind;
  /** What its work comes to in the folder that it is merged into. */
  edits: Edit[];
}

/** What the agent's journal is to say once its share is in `root`. */
export async function mergeEvents(
  services: Services,
  { owner, work, edits, left: { stays } }: Share,
  root: string,
): Promise<NewEvent[]> {
  const { id } = owner;
  const own = await changeSetOf(services, [id], root, { edits: work.edits, moves: [] });
  const set = { ...(await changeSetOf(services, [id], root, { edits, moves: [] })), work: own.delta };
  // One that stays is measured from here on.
  if (stays) services.store.keep(id, 'tree', work.tree);
  const worktree: Worktree = {
    ...owner.worktree,
    state: stays ? 'unmerged' : 'merged',
    start: stays ? work.tree : work.start,
  };
  return services.registry.use(id, (agent) => {
    // A merge is in none of the agent's own turns.
    const { [id]: _, ...moments } = momentsOf(agent);
    return [{ type: 'changes.recorded', set: { ...set, moments } }, ...stateEvents(agent, worktree, work.files)];
  });
}

/** Names the agent to the conflict check, and lists the files for those of its ancestors that work in `root`. */
export async function creditFiles({ registry, home }: Services, id: string, root: string, paths: string[]) {
  for (const path of paths) await withLocks([path], () => addWriter(home, path, { id, at: Date.now() }));
  await registry.use(id, ({ lineage }) => {
    const last = lineage.findIndex(({ record }) => record.worktree?.root === root);
    for (const node of lineage.slice(1, last < 0 ? undefined : last + 1)) listChangedFiles(node, paths);
  });
}

import { existsSync } from 'node:fs';
import type { Undo, UndoOptions, UndoResult } from '../../../shared/domain/changes.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { addTo } from '../../../shared/domain/groups.ts';
import { type AgentRecord, isRunning } from '../../../shared/domain/record.ts';
import { isKept } from '../../../shared/domain/workspace.ts';
import { isInWorktrees } from '../../../shared/node/work-folders.ts';
import { filesUnder } from '../../machine/checkpoints/edits.ts';
import type { Rewrite } from '../../machine/checkpoints/unfinished.ts';
import { BRANCHES, STASH } from '../../machine/git/refs.ts';
import type { Git } from '../../machine/git/run.ts';
import { withLocks } from '../../machine/path-locks.ts';
import type { Services } from '../../runtime/turn.ts';
import { listPaths, type Plan, planReversal } from './plan.ts';
import { isEmpty, nextOrder } from './record.ts';
import { type Part, rewrite, storeParts, withFolders } from './rewrite.ts';
import { type OwnedSet, selectChanges } from './select.ts';
import { caughtUp } from './timeline.ts';

const GONE = 'Its steps were taken in a worktree that is gone. A merge can be undone only as a whole, and once.';

/** Takes back what a node and its descendants have changed. */
export function undo(services: Services, git: Git, id: string, options: UndoOptions): Promise<UndoResult> {
  const { registry, store } = services;
  return oneAtATime(async () => {
    const { family, sets: selected } = await selectChanges(registry, id, options);
    checkNoneRuns(family);
    const ids = new Set(family.map((record) => record.id));
    const othersOf = ({ suspects = [] }: OwnedSet) =>
      suspects.filter((each) => !ids.has(each) && registry.index.has(each));
    const { chosen, notes } = undoable(id, family, selected);
    const doubtful = new Set(chosen.filter((set) => set.isUnsure || othersOf(set).length > 0));
    const sets = options.unsure === 'take' ? chosen : chosen.filter((set) => !doubtful.has(set));
    const byRoot = new Map<string, OwnedSet[]>();
    for (const set of sets) addTo(byRoot, set.root, set);

    return withFolders(services, [...byRoot.keys()], async () => {
      const deltasOf = (some: OwnedSet[]) =>
        store.perform(
          'getDeltas',
          some.map(({ delta }) => delta),
        );
      const plans: Plan[] = [];
      for (const [root, own] of byRoot) plans.push(await planReversal(store, git, root, await deltasOf(own), options));

      const result = resultOf(plans);
      result.notes.push(...notes);
      if (!options.unsure) {
        const places = [...doubtful].map(({ root }) => root);
        const parts = (await deltasOf([...doubtful])).map((delta, place) => ({ ...delta, root: places[place] ?? '' }));
        const files = [...new Set([...filesIn(parts), ...refsIn(parts)])];
        result.unsure = { files, agents: [...new Set([...doubtful].flatMap(othersOf))] };
      }
      if (!isToApply(plans, options) || result.unsure.files.length > 0) return result;

      const parts = await storeParts(services, id, plans);
      const order = nextOrder();
      const undone = new Map([[id, [] as number[]]]);
      for (const set of sets) for (const owner of set.suspects ?? [set.owner]) addTo(undone, owner, set.order);
      const nodes = [...undone.keys()];
      const events = [...undone].map(([node, orders]): Rewrite['events'][number] => [
        node,
        { type: 'changes.undone', undo: { order, id, sets: orders, ...(node === id && { parts, nodes }) } },
      ]);
      const text = `The user has undone changes of ${id}. ${describe(result)} Do not make them again unless you are asked to, and read a file again before you rely on it.`;
      await rewrite(
        services,
        git,
        { kind: 'undo', id, order, parts, events: [...events, ...(await telling(services, nodes, text))] },
        plans,
      );
      return { ...result, isApplied: true };
    });
  });
}

/** Once a swarm has been merged, undo is about the merge. The worktrees that it left out are not emptied with it. */
function undoable(id: string, family: AgentRecord[], selected: OwnedSet[]): { chosen: OwnedSet[]; notes: string[] } {
  const inPlace = selected.filter(({ isInPlace }) => isInPlace);
  if (inPlace.length === 0 && selected.length > 0) return { chosen: [], notes: [GONE] };
  const descendants = family.filter((record) => record.id !== id);
  const hasMerged = descendants.some(({ worktree }) => worktree?.state === 'merged');
  const spared = descendants.filter(({ worktree }) => hasMerged && isKept(worktree));
  const roots = new Set(spared.map(({ worktree }) => worktree?.root));
  const note = `These were not merged, and keep the work in their worktrees: ${listPaths(spared.map((record) => record.id))}.`;
  return { chosen: inPlace.filter(({ root }) => !roots.has(root)), notes: spared.length > 0 ? [note] : [] };
}

/** Takes back the latest undo of this id. */
export function redo(
  services: Services,
  git: Git,
  id: string,
  options: Pick<UndoOptions, 'dryRun' | 'markers'>,
): Promise<UndoResult> {
  const { registry, store } = services;
  return oneAtATime(async () => {
    const undos = await registry.use(id, ({ history }) => [...history.undos.values()]);
    const last = undos.findLast((each) => each.id === id);
    if (!last) return { ...resultOf([]), notes: undos.slice(-1).map(adviceOn) };
    checkNoneRuns((await selectChanges(registry, id, {})).family);
    const { nodes = [] } = last;
    const isGone = (root: string) => isInWorktrees(services.home, root) && !existsSync(root);
    const earlier = last.parts?.filter(({ root }) => !isGone(root)) ?? [];
    const gone = last.parts?.map(({ root }) => root).filter(isGone) ?? [];

    return withFolders(
      services,
      earlier.map(({ root }) => root),
      async () => {
        const plans: Plan[] = [];
        for (const { root, delta } of earlier)
          plans.push(
            await planReversal(store, git, root, await store.perform('getDeltas', [delta]), {
              ...options,
              isRedo: true,
            }),
          );
        const result = resultOf(plans);
        if (gone.length > 0) result.notes.push(`These worktrees have been removed since: ${listPaths(gone)}.`);
        if (options.dryRun || isBlocked(plans, options)) return result;

        const events = nodes.map((node): Rewrite['events'][number] => [
          node,
          { type: 'changes.redone', order: last.order },
        ]);
        const text = `The user has brought back the changes of ${id} that had been undone. ${describe(result)}`;
        const parts = await storeParts(services, id, plans);
        await rewrite(
          services,
          git,
          {
            kind: 'redo',
            id,
            order: nextOrder(),
            parts,
            events: [...events, ...(await telling(services, nodes, text))],
          },
          plans,
        );
        return { ...result, isApplied: true };
      },
    );
  });
}

/** What one has chosen, another must not undo meanwhile. */
const oneAtATime = <T>(action: () => Promise<T>): Promise<T> => withLocks(['\0undo'], () => caughtUp().then(action));

const adviceOn = ({ id }: Undo): string =>
  `Its changes were undone as part of ${id}: \`agentd redo ${id}\` brings them back.`;

function checkNoneRuns(family: AgentRecord[]): void {
  const running = family.find(isRunning);
  if (running)
    throw new AgentdError(
      'conflict',
      `${running.id} is still running, so nothing was changed. Wait for it, or run \`agentd kill ${running.id}\`.`,
    );
}

const isBlocked = (plans: Plan[], { markers }: UndoOptions): boolean =>
  plans.some(({ conflicts, refConflicts }) => refConflicts.length > 0 || (conflicts.length > 0 && !markers));

const isToApply = (plans: Plan[], options: UndoOptions): boolean =>
  !options.dryRun && !isBlocked(plans, options) && !plans.every(isEmpty);

const filesIn = (parts: Part[]): string[] => parts.flatMap(({ root, edits }) => filesUnder(root, edits));

const refsIn = (parts: Part[]): string[] =>
  parts.flatMap(({ moves }) =>
    moves.map(({ name }) => (name.startsWith(STASH) ? 'stash' : name.replace(BRANCHES, ''))),
  );

const resultOf = (plans: Plan[]): UndoResult => ({
  isApplied: false,
  files: filesIn(plans),
  refs: [...new Set(refsIn(plans))],
  conflicts: plans.flatMap(({ conflicts, refConflicts }) => [...conflicts, ...refConflicts]),
  unsure: { files: [], agents: [] },
  notes: plans.flatMap(({ notes }) => notes),
});

const describe = ({ files, refs }: UndoResult): string =>
  [files.length > 0 && `Files: ${listPaths(files)}.`, refs.length > 0 && `In git: ${listPaths(refs)}.`]
    .filter(Boolean)
    .join(' ');

/** Their ancestors have been told of the work, so they hear of this too. */
async function telling({ registry }: Services, ids: string[], text: string): Promise<Rewrite['events']> {
  const readers = new Set<string>();
  for (const id of ids.filter((each) => registry.index.has(each)))
    await registry.use(id, ({ lineage }) =>
      lineage.forEach(({ record }) => record.kind === 'agent' && readers.add(record.id)),
    );
  return [...readers].map((id) => [id, { type: 'note.added', text }]);
}

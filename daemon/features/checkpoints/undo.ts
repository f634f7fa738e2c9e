import { join } from 'node:path';
import type { Undo, UndoOptions, UndoResult } from '../../../shared/domain/changes.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { addTo } from '../../../shared/domain/groups.ts';
import { type AgentRecord, isRunning } from '../../../shared/domain/record.ts';
import { filesOf } from '../../machine/checkpoints/edits.ts';
import type { Rewrite } from '../../machine/checkpoints/unfinished.ts';
import { BRANCHES, STASH } from '../../machine/git/refs.ts';
import type { Git } from '../../machine/git/run.ts';
import { withLocks } from '../../machine/path-locks.ts';
import type { Services } from '../../runtime/turn.ts';
import { listPaths, type Plan, planReversal } from './plan.ts';
import { isEmpty, nextOrder } from './record.ts';
import { rewrite, storeParts, withFolders } from './rewrite.ts';
import { type OwnedSet, selectChanges } from './select.ts';
import { caughtUp } from './timeline.ts';

/** Takes back what a node and its descendants have changed. */
export function undo(services: Services, git: Git, id: string, options: UndoOptions): Promise<UndoResult> {
  const { registry, store } = services;
  return oneAtATime(async () => {
    const { family, sets: selected } = await selectChanges(registry, id, options);
    checkNoneRuns(family);
    const ids = new Set(family.map((record) => record.id));
    const inPlace = selected.filter(({ isInPlace }) => isInPlace);
    const doubtful = inPlace.filter(({ suspects }) => suspects?.some((suspect) => !ids.has(suspect)));
    const sets = options.shared === 'take' ? inPlace : inPlace.filter((set) => !doubtful.includes(set));
    const roots = [...new Set(sets.map(({ root }) => root))];

    return withFolders(services, roots, async () => {
      const deltasOf = (some: OwnedSet[]) =>
        store.perform(
          'getDeltas',
          some.map(({ delta }) => delta),
        );
      const filesIn = async (some: OwnedSet[]) =>
        (await deltasOf(some)).flatMap(({ edits }, place) =>
          filesOf(edits).map((file) => join(some[place]?.root ?? '', file)),
        );
      const plans: Plan[] = [];
      for (const root of roots)
        plans.push(
          await planReversal(
            store,
            git,
            root,
            await deltasOf(sets.filter((set) => set.root === root)),
            options.markers,
          ),
        );

      const result = resultOf(plans);
      const unsure = new Set(await filesIn(sets.filter(({ isUnsure }) => isUnsure)));
      const maybeYours = result.files.filter((file) => unsure.has(file));
      if (maybeYours.length > 0)
        result.notes.push(
          `These changed while a background command ran or the daemon was down, so the change may be yours: ${listPaths(maybeYours)}.`,
        );
      if (sets.length === 0 && selected.length > inPlace.length)
        result.notes.push(
          'Those changes were made in a worktree that is gone. If they were merged, undo the agent that had the worktree, as a whole.',
        );
      if (!options.shared) {
        const agents = doubtful.flatMap(({ suspects = [] }) => suspects.filter((suspect) => !ids.has(suspect)));
        result.shared = { files: [...new Set(await filesIn(doubtful))], agents: [...new Set(agents)] };
      }
      if (!isToApply(plans, options) || result.shared.files.length > 0) return result;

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
    const { parts: earlier = [], nodes = [] } = last;

    return withFolders(
      services,
      earlier.map(({ root }) => root),
      async () => {
        const plans: Plan[] = [];
        for (const { root, delta } of earlier)
          plans.push(await planReversal(store, git, root, await store.perform('getDeltas', [delta]), options.markers));
        const result = resultOf(plans);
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

function resultOf(plans: Plan[]): UndoResult {
  const refs = plans.flatMap(({ moves }) =>
    moves.map(({ name }) => (name.startsWith(STASH) ? 'stash' : name.replace(BRANCHES, ''))),
  );
  return {
    isApplied: false,
    files: plans.flatMap(({ root, edits }) => filesOf(edits).map((file) => join(root, file))),
    refs: [...new Set(refs)],
    conflicts: plans.flatMap(({ conflicts, refConflicts }) => [...conflicts, ...refConflicts]),
    shared: { files: [], agents: [] },
    notes: plans.flatMap(({ notes }) => notes),
  };
}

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

// What a person can do with the work under review.
import { useEffect, useRef, useState } from 'preact/hooks';
import type { UndoOptions, UndoResult } from '../../../../shared/domain/changes.ts';
import { type AgentRecord, isRunning } from '../../../../shared/domain/record.ts';
import { isKept, type MergeResult } from '../../../../shared/domain/workspace.ts';
import type { Params } from '../../../../shared/protocol/api.ts';
import { useAction } from '../action.tsx';
import { CALLER } from '../connection.ts';
import { browseTo, useLoaded, useStore } from '../hooks.ts';
import { isAsShown, listingOf, type Part } from './listing.ts';

export type Outcome =
  | { kind: 'merge'; id: string; result: MergeResult }
  | { kind: 'undo' | 'redo'; options: UndoOptions; result: UndoResult }
  | { kind: 'said'; text: string; ids: string[] };

export type Question = 'commit' | 'repair' | 'discard';

type Plan = Omit<Params<'mergeQueue'>, 'caller'>;

export type Actions = ReturnType<typeof useActions>;

/** `family` is the node and its descendants, and `queue` the latest merge queue that lands them. */
export function useActions(record: AgentRecord, family: AgentRecord[], queue: AgentRecord | undefined) {
  const store = useStore();
  const { request } = store;
  const { run, doing, error } = useAction();
  const [outcome, setOutcome] = useState<Outcome>();
  const [question, setQuestion] = useState<{ kind: Question; id: string; shown?: Part[] }>();
  const [round, setRound] = useState(0);
  const lastPlan = useRef<Plan>();
  const all = queue ? [...family, queue] : family;
  const isAtWork = all.some(isRunning);

  // A listing runs git, so it is not taken anew at each step of work that goes on.
  const settled = useRef('');
  if (!isAtWork && !doing) {
    const lastEnd = all.reduce((last, { endedAt }) => (endedAt && endedAt > last ? endedAt : last), '');
    settled.current = `${lastEnd} ${family.filter(({ worktree }) => isKept(worktree)).length}`;
  }
  const version = `${settled.current} ${round}`;
  const loaded = useLoaded(async () => ({ ...(await listingOf(store, record.id)), version }), [version]);
  const isReading = loaded.value?.version !== version && !loaded.error;
  const refresh = () => setRound((last) => last + 1);
  // That comments were sent is no news once the agents have dealt with them.
  useEffect(() => {
    if (!isAtWork && outcome?.kind === 'said') setOutcome(undefined);
  }, [isAtWork]);

  function act(what: string, action: () => Promise<Outcome | undefined>): void {
    run(what, async () => {
      setQuestion(undefined);
      setOutcome(undefined);
      setOutcome(await action().finally(refresh));
    });
  }

  /** A worktree can change after it was read: its agent is resumed, or a person edits there. */
  async function requireShown(id: string, shown: Part[] | undefined, done: string): Promise<void> {
    if (shown && !(await isAsShown(store, id, shown)))
      throw new Error(`Nothing was ${done}, because the work has changed since it was shown. Here it is as it is now.`);
  }
  const shown = loaded.value?.parts ?? [];

  return {
    listing: loaded.value,
    doing: doing ?? (isReading ? 'Reading…' : undefined),
    error: error ?? loaded.error,
    isAtWork,
    isLanding: Boolean(queue && isRunning(queue)),
    /** Nothing is done to work that the page does not show yet. */
    isOff: Boolean(doing) || isReading,
    outcome,
    question,
    refresh,
    tell: setOutcome,
    // What is read anew behind the dialog has not been seen.
    ask: (kind: Question, id: string) => setQuestion({ kind, id, shown }),
    cancel: () => setQuestion(undefined),

    merge: (id: string, markers = false) =>
      act('Merging…', async () => {
        await requireShown(id, shown, 'merged');
        return { kind: 'merge', id, result: await request('merge', { id, markers, caller: CALLER }) };
      }),

    lastPlan: lastPlan.current,
    commit: (plan: Plan) =>
      act('Starting the merge queue…', async () => {
        lastPlan.current = plan;
        await requireShown(plan.id, question?.shown, 'merged');
        store.add([await request('mergeQueue', { ...plan, caller: CALLER })]);
        return undefined;
      }),

    reverse: (kind: 'undo' | 'redo', options: UndoOptions = {}) =>
      act(kind === 'undo' ? 'Undoing…' : 'Redoing…', async () => ({
        kind,
        options,
        result: await request(kind, { id: record.id, caller: CALLER, ...options }),
      })),

    /** Work that could not be read has no `named` parts, and can still be given up. */
    discard: (id: string, named: Part[] | undefined, onGone: () => void) =>
      act('Discarding…', async () => {
        await requireShown(id, named, 'discarded');
        await request('remove', { ids: [id], force: true });
        onGone();
        if (location.hash.startsWith(`#${id}`)) browseTo(record.swarmId ?? record.parentId ?? '', '');
        return { kind: 'said', text: `Discarded ${id}.`, ids: [] };
      }),
  };
}

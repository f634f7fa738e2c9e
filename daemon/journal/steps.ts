import type { Undo } from '../../shared/domain/changes.ts';
import type { DurableEvent } from '../../shared/domain/events.ts';
import { addTo } from '../../shared/domain/groups.ts';
import type { StepEnd, StepKind } from '../../shared/domain/workflow.ts';

/** Its result stays in the journal, since ten thousand of them may not fit in memory. */
export interface Step {
  kind: StepKind;
  /** Its latest node, and the turn of that node in which it was begun. */
  id?: string;
  turn?: number;
  status?: StepEnd['status'];
  /** The `seq` of the event that has its result, unless it is to be run again. */
  resultAt?: number;
  changed?: string;
}

/** Where each step of a workflow stands. */
export interface Steps {
  byKey: Map<string, Step>;
  /** Every node that a step has started, in order. */
  ids: Set<string>;
  /** By the owner of a worktree, the other agents that have worked in it. */
  guests: Map<string, string[]>;
  /** The keys that the script did not ask for in its latest turn. */
  unused: Set<string>;
}

export const createSteps = (): Steps => ({ byKey: new Map(), ids: new Set(), guests: new Map(), unused: new Set() });

export function extendSteps(steps: Steps, event: DurableEvent): void {
  switch (event.type) {
    case 'step.started':
      steps.byKey.set(event.key, { kind: event.kind, id: event.id, turn: event.turn });
      steps.unused.delete(event.key);
      if (event.id) steps.ids.add(event.id);
      if (event.id && event.worksIn) addTo(steps.guests, event.worksIn, event.id);
      return;
    case 'step.ended': {
      const step = steps.byKey.get(event.key);
      const resultAt = event.status === 'refused' ? undefined : event.seq;
      if (step) Object.assign(step, { status: event.status, resultAt, changed: event.changed });
      return;
    }
    case 'steps.retried':
      for (const [, step] of failuresIn(steps)) step.resultAt = undefined;
      return;
    case 'steps.unused':
      steps.unused = new Set(event.keys);
  }
}

/** The failed steps, but for agents whose work a later step has taken over. To retry those would repeat that step too. */
export function failuresIn({ byKey }: Steps): [key: string, Step][] {
  const lastTurns = new Map<string | undefined, number>();
  const repaired = new Set<string | undefined>();
  for (const { kind, id, turn = 0, status, changed } of byKey.values()) {
    lastTurns.set(id, Math.max(turn, lastTurns.get(id) ?? 0));
    if (kind === 'agent' && status === 'completed' && changed && changed !== id) repaired.add(changed);
  }
  const isTakenOver = ({ id, turn = 0 }: Step) => (turn === 1 && repaired.has(id)) || turn < (lastTurns.get(id) ?? 0);
  return [...byKey].filter(([, step]) => step.status === 'failed' && !isTakenOver(step));
}

/** The nodes whose changes an undo of the whole run has taken back. Their steps count as never begun. */
export const undoneIn = (undos: Map<number, Undo>): Set<string | undefined> =>
  new Set([...undos.values()].flatMap(({ nodes = [] }) => nodes));

/** The nodes whose work is the workflow's: its script still asks for them, and has not discarded them. */
export function wantedIn({ byKey, ids, unused }: Steps): string[] {
  const used = [...byKey].flatMap(([key, step]) => (unused.has(key) ? [] : step));
  const wanted = new Set(used.map(({ id }) => id));
  for (const { kind, id } of used) if (kind === 'discard') wanted.delete(id);
  return [...ids].filter((id) => wanted.has(id));
}

import type { DurableEvent } from '../../shared/domain/events.ts';
import type { Landing, Setback } from '../../shared/domain/merge-queue.ts';

/** Where each agent of a merge queue stands. */
export interface Queue {
  /** In the order of their latest events. One that is waiting has no verdict. */
  entries: Map<string, Landing | Setback | undefined>;
  skipped: { id: string; status: string }[];
  /** How often each has been sent back. */
  repairs: Map<string, number>;
  /** Those that have had no verdict since they were sent back. */
  repairing: Set<string>;
}

export const createQueue = (): Queue => ({ entries: new Map(), skipped: [], repairs: new Map(), repairing: new Set() });

export function extendQueue(queue: Queue, event: DurableEvent): void {
  const { entries, repairs, repairing } = queue;
  switch (event.type) {
    case 'queue.filled':
      for (const [id, verdict] of entries) if (verdict?.kind !== 'landed') entries.delete(id);
      for (const id of event.ids) entries.set(id, undefined);
      queue.skipped = event.skipped;
      return;
    case 'queue.decided':
      entries.delete(event.id);
      entries.set(event.id, event.verdict);
      repairing.delete(event.id);
      return;
    case 'queue.repairing':
      entries.set(event.id, undefined);
      repairs.set(event.id, (repairs.get(event.id) ?? 0) + 1);
      repairing.add(event.id);
  }
}

export const waitingIn = ({ entries }: Queue): string[] => [...entries].flatMap(([id, verdict]) => (verdict ? [] : id));

export const landedIn = ({ entries }: Queue): string[] =>
  [...entries].flatMap(([id, verdict]) => (verdict?.kind === 'landed' ? id : []));

import type { DurableEvent, EventOf } from '../../shared/domain/events.ts';

/** A swarm's members, by their places among its items. */
export interface Roster {
  total: number;
  /** Of those that have become agents, the one started last at the end. */
  ids: Map<number, string>;
  /** Of those that have started in the latest run, or have completed in any. */
  states: Map<number, 'running' | EventOf<'member.ended'>['status']>;
  /** Those that have had a turn in any run. One that could not be started has not heard its prompt. */
  asked: Set<number>;
  /** Why those failed in the latest run that have no record to say so. */
  errors: Map<number, string>;
  /**
   * In the order of their ending. Once the swarm has ended, all are here.
   * One that is to run again leaves a gap, so that a reader's place holds from one run to the next.
   */
  ended: (number | null)[];
}

export const createRoster = (total: number): Roster => ({
  total,
  ids: new Map(),
  states: new Map(),
  asked: new Set(),
  errors: new Map(),
  ended: [],
});

export function extendRoster(roster: Roster, event: DurableEvent): void {
  switch (event.type) {
    case 'turn.started':
      for (const [index, state] of roster.states) if (state !== 'completed') roster.states.delete(index);
      roster.ended = roster.ended.map((index) => (index !== null && roster.states.has(index) ? index : null));
      roster.errors.clear();
      return;
    case 'member.started':
      roster.ids.delete(event.index);
      roster.ids.set(event.index, event.id);
      roster.states.set(event.index, 'running');
      return;
    case 'member.ended':
      roster.states.set(event.index, event.status);
      if (event.error) roster.errors.set(event.index, event.error);
      else roster.asked.add(event.index);
      roster.ended.push(event.index);
      return;
    case 'member.revised':
      roster.states.set(event.index, event.status);
      roster.errors.delete(event.index);
      return;
    case 'turn.ended':
      for (const index of waitingIn(roster)) roster.ended.push(index);
  }
}

/** The members that the latest run has not started. */
export const waitingIn = ({ total, states }: Roster): number[] =>
  Array.from({ length: total }, (_, index) => index).filter((index) => !states.has(index));

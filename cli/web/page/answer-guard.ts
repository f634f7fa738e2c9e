import type { RefObject } from 'preact';
import { useLayoutEffect, useMemo, useState } from 'preact/hooks';
import { AnswerGuard } from '../../../shared/view/answer-guard.ts';

/** No event tells that an element has moved, or been covered. */
const LOOK_EVERY_MS = 100;

/** Holds back answers until `card` has been in view, and in one place, for long enough. `admits` is for each attempt. */
export function useAnswerGuard(card: RefObject<HTMLElement>): { isOpen: boolean; admits(): boolean } {
  const [isOpen, setOpen] = useState(false);
  const { guard, look } = useMemo(() => {
    const guard = new AnswerGuard(setOpen);
    let place: string | null = null;
    function look(): void {
      const now = card.current && placeOf(card.current);
      if (now === null) guard.hide();
      else if (now !== place) guard.show();
      place = now;
    }
    return { guard, look };
  }, []);

  useLayoutEffect(() => {
    look();
    const timer = setInterval(look, LOOK_EVERY_MS);
    document.addEventListener('visibilitychange', look);
    return () => {
      clearInterval(timer);
      document.removeEventListener('visibilitychange', look);
      guard.hide();
    };
  }, []);

  function admits(): boolean {
    look();
    return guard.admits();
  }
  return { isOpen, admits };
}

/** Null in a hidden tab, off the screen, or behind a dialog. */
function placeOf(element: HTMLElement): string | null {
  const { left, right, top, bottom } = element.getBoundingClientRect();
  const isOnTopAt = (y: number) => element.contains(document.elementFromPoint((left + right) / 2, y));
  const isInView = !document.hidden && [top + 8, (top + bottom) / 2, bottom - 8].some(isOnTopAt);
  return isInView ? [left, top, bottom].map(Math.round).join() : null;
}

/** The card goes with its answer, and the rest of a double click must not land on whatever takes its place. */
export function dropRepeatedClicks(): void {
  const first = new AbortController();
  function drop(event: MouseEvent): void {
    if (event.detail < 2) return first.abort();
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener('click', drop, { capture: true, signal: first.signal });
}

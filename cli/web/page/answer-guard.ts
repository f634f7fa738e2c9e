import type { RefObject } from 'preact';
import { useLayoutEffect, useMemo, useState } from 'preact/hooks';
import { AnswerGuard } from '../../../shared/view/answer-guard.ts';

/** No event tells that an element has moved, or been covered. */
const LOOK_EVERY_MS = 100;
const STILL_PX = 2;

/** Holds back answers until `card` has been in view, and in one place, for long enough. `admits` is for each attempt. */
export function useAnswerGuard(card: RefObject<HTMLElement>): { isOpen: boolean; admits: () => boolean } {
  const [isOpen, setOpen] = useState(false);
  const { guard, look } = useMemo(() => {
    const guard = new AnswerGuard(setOpen);
    let place: number[] = [];
    function look(): void {
      const now = card.current && placeOf(card.current);
      if (!now) guard.hide();
      else if (!guard.isShown || now.some((edge, index) => Math.abs(edge - (place[index] ?? 0)) > STILL_PX)) {
        place = now;
        guard.show();
      }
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

/** Its edges, leaving out the person's own scrolling. Null in a hidden tab, off the screen, or behind a dialog. */
function placeOf(element: HTMLElement): number[] | null {
  const { left, right, top, bottom } = element.getBoundingClientRect();
  const isOnTopAt = (y: number) => element.contains(document.elementFromPoint((left + right) / 2, y));
  const isInView = !document.hidden && [top + 8, (top + bottom) / 2, bottom - 8].some(isOnTopAt);
  let scrolled = 0;
  for (let above = element.parentElement; above; above = above.parentElement) scrolled += above.scrollTop;
  return isInView ? [left, top + scrolled, bottom + scrolled] : null;
}

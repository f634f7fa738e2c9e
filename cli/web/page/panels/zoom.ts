import { useRef, useState } from 'preact/hooks';
import { type Axis, placeOf, type Stretch, timeAt } from '../../../../shared/view/time-axis.ts';

const NARROWEST_MS = 200;
const WHEEL_PX_TO_DOUBLE = 150;

/**
 * The part of an axis that is shown, and the gestures that move it. It is kept as times, so that it stays on the same
 * events while the axis grows. `track` gives the box in which the axis is drawn.
 */
export function useZoom(axis: Axis, track: () => DOMRect | undefined) {
  const [shown, setShown] = useState<Stretch | null>(null);
  const fingers = useRef(new Map<number, number>()).current;
  let [left, right] = shown ? [placeOf(axis, shown.from), placeOf(axis, shown.to)] : [0, 1];
  if (right <= left) [left, right] = [0, 1];

  function show(start: number, width: number): void {
    const from = Math.max(0, Math.min(1 - width, start));
    // Several events may come before the next drawing, and each builds on the last.
    [left, right] = width < 0.999 ? [from, from + width] : [0, 1];
    setShown(width < 0.999 ? { from: timeAt(axis, left), to: timeAt(axis, right) } : null);
  }

  /** `about` is the part of the track's width that stays where it is. */
  function zoom(factor: number, about = 0.5): void {
    const width = right - left;
    if (factor > 1 && timeAt(axis, right) - timeAt(axis, left) <= NARROWEST_MS) return;
    show(left + about * (width - width / factor), width / factor);
  }

  const pan = (px: number) => show(left + (px / (track()?.width || 1)) * (right - left), right - left);
  const partAt = (x: number) => Math.max(0, Math.min(1, (x - (track()?.left ?? 0)) / (track()?.width || 1)));
  const release = ({ pointerId }: PointerEvent) => fingers.delete(pointerId);

  const gestures = {
    onPointerDown: ({ pointerId, clientX, button }: PointerEvent) => button === 0 && fingers.set(pointerId, clientX),
    onPointerUp: release,
    onPointerCancel: release,
    onPointerLeave: release,
    onPointerMove({ pointerId, clientX }: PointerEvent): void {
      const was = fingers.get(pointerId);
      if (was === undefined) return;
      fingers.set(pointerId, clientX);
      const other = [...fingers].find(([id]) => id !== pointerId)?.[1];
      // Fingers that are one above the other would make it leap.
      const spread = (x: number) => Math.max(20, Math.abs(x - (other ?? 0)));
      if (other === undefined) pan(was - clientX);
      else zoom(spread(clientX) / spread(was), partAt(other));
    },
    onDblClick: ({ clientX }: MouseEvent) => zoom(2, partAt(clientX)),
    // A pinch on a touchpad comes as the wheel with Ctrl.
    onWheel(event: WheelEvent): void {
      if (event.ctrlKey || event.metaKey) zoom(2 ** (-event.deltaY / WHEEL_PX_TO_DOUBLE), partAt(event.clientX));
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(event.deltaX);
      else return;
      event.preventDefault();
    },
  };
  return { left, right, show, zoom, gestures };
}

// An axis of time on which idle stretches are folded, so that a night's gap does not squeeze a minute's work.

/** In milliseconds since the epoch. */
export interface Stretch {
  from: number;
  to: number;
}

/** `left` and `right` are places on the axis, which runs from 0 to 1. */
export interface Piece extends Stretch {
  left: number;
  right: number;
  isFolded: boolean;
}

/** Pieces in order, with no gap between them. There is at least one. */
export type Axis = Piece[];

const SHORTEST_FOLD_MS = 1000;
/** Of the busy time: what one fold takes at most, and all of them together. */
const [FOLD, ALL_FOLDS] = [0.06, 0.3];

export function axisOf(whole: Stretch, busy: Stretch[]): Axis {
  const gaps = gapsIn(whole, busy).filter(({ from, to }) => to - from >= SHORTEST_FOLD_MS);
  const busyMs = gaps.reduce((rest, { from, to }) => rest - (to - from), whole.to - whole.from);
  const foldMs = busyMs * Math.min(FOLD, ALL_FOLDS / gaps.length);
  const folds = gaps.filter(({ from, to }) => busyMs > 0 && to - from > 2 * foldMs);
  const total = folds.reduce((rest, { from, to }) => rest - (to - from) + foldMs, whole.to - whole.from);

  const axis: Axis = [];
  function extend(to: number, isFolded: boolean): void {
    const { to: from, right: left } = axis.at(-1) ?? { to: whole.from, right: 0 };
    if (to > from) axis.push({ from, to, left, right: left + (isFolded ? foldMs : to - from) / total, isFolded });
  }
  for (const { from, to } of folds) {
    extend(from, false);
    extend(to, true);
  }
  extend(whole.to, false);
  return axis;
}

/** The parts of `whole` that none of `taken` covers. */
export function gapsIn(whole: Stretch, taken: Stretch[]): Stretch[] {
  const gaps: Stretch[] = [];
  let reached = whole.from;
  for (const { from, to } of [...taken, { from: whole.to, to: whole.to }].sort((a, b) => a.from - b.from)) {
    if (from > reached && from <= whole.to) gaps.push({ from: reached, to: from });
    reached = Math.max(reached, to);
  }
  return gaps;
}

export function placeOf(axis: Axis, time: number): number {
  const piece = axis.find(({ to }) => time <= to);
  if (!piece) return 1;
  return piece.left + (Math.max(0, time - piece.from) / (piece.to - piece.from)) * (piece.right - piece.left);
}

export function timeAt(axis: Axis, place: number): number {
  const piece = axis.find(({ right }, index) => place <= right || index === axis.length - 1);
  if (!piece) return 0;
  return piece.from + ((place - piece.left) / (piece.right - piece.left)) * (piece.to - piece.from);
}

const STEPS_MS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 10_800, 21_600, 43_200].map(
  (seconds) => seconds * 1000,
);
const DAY_MS = 86_400_000;

/** Round times of the local clock between two places, outside the folds and at least `apart` from each other. */
export function ticksOf(axis: Axis, left: number, right: number, apart: number): { times: number[]; stepMs: number } {
  const pieces = axis.filter((piece) => !piece.isFolded && piece.right > left && piece.left < right);
  const leastMs = pieces[0] ? (apart * (pieces[0].to - pieces[0].from)) / (pieces[0].right - pieces[0].left) : 0;
  const stepMs = STEPS_MS.find((ms) => ms >= leastMs) ?? Math.ceil(leastMs / DAY_MS) * DAY_MS;
  const times: number[] = [];
  let free = left;
  for (const piece of pieces) {
    const [from, to] = [Math.max(piece.from, timeAt(axis, left)), Math.min(piece.to, timeAt(axis, right))];
    const offset = new Date(from).getTimezoneOffset() * 60_000;
    for (let time = Math.ceil((from - offset) / stepMs) * stepMs + offset; time < to; time += stepMs) {
      if (placeOf(axis, time) < free) continue;
      times.push(time);
      free = placeOf(axis, time) + 0.99 * apart;
    }
  }
  return { times, stepMs };
}

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { axisOf, placeOf, ticksOf, timeAt } from '../../shared/view/time-axis.ts';

const stretch = (from, to) => ({ from: from * 1000, to: to * 1000 });
const foldsOf = (axis) => axis.filter(({ isFolded }) => isFolded);

test('the night before a follow-up is folded, and a short pause is not', () => {
  const busy = [stretch(30_000, 30_040), stretch(0, 30), stretch(5, 10), stretch(32, 60)];
  const axis = axisOf(stretch(0, 30_040), busy);
  expect(foldsOf(axis)).toMatchObject([stretch(60, 30_000)]);
  expect(placeOf(axis, 30_000_000) - placeOf(axis, 60_000)).toBeLessThan(0.06);
  expect(placeOf(axis, 60_000) / (1 - placeOf(axis, 30_000_000))).toBeCloseTo(60 / 40);
});

test('the pauses of a long chat leave most of the axis to its work', () => {
  const turns = Array.from({ length: 200 }, (_, turn) => stretch(turn * 60, turn * 60 + 5));
  const folds = foldsOf(axisOf(stretch(0, 12_000), turns));
  expect(folds).toHaveLength(200);
  expect(folds.reduce((sum, { left, right }) => sum + right - left, 0)).toBeLessThan(0.25);
});

test('whatever was busy, a time is found again from its place, and ticks keep apart and out of folds', () => {
  const seconds = fc.integer({ min: -10, max: 200_000 });
  const stretches = fc.array(fc.tuple(seconds, fc.nat(500)).map(([from, length]) => stretch(from, from + length)));
  fc.assert(
    fc.property(stretches, fc.nat(100_000_000), (busy, time) => {
      const axis = axisOf(stretch(0, 100_000), busy);
      expect(axis.at(-1).right).toBeCloseTo(1);
      expect(timeAt(axis, placeOf(axis, time))).toBeCloseTo(time, 0);
      const { times } = ticksOf(axis, 0, 1, 0.1);
      expect(times.length).toBeLessThanOrEqual(11);
      expect(times.filter((tick) => foldsOf(axis).some(({ from, to }) => from < tick && tick < to))).toEqual([]);
    }),
    { seed: 19 },
  );
});

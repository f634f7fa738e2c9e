import fc from 'fast-check';
import { expect, test } from 'vitest';
import { subjectOf } from '../../daemon/features/merge/queue/message.ts';
import { BatchSize, bisect } from '../../daemon/features/merge/queue/search.ts';

/** The queue's rounds, over a check that is a function of the set of changes. One run is for the branch by itself. */
async function simulate(total, fails) {
  let waiting = [...Array(total).keys()];
  const [landed, size] = [[], new BatchSize()];
  let runs = 1;
  while (waiting.length > 0) {
    const batch = waiting.slice(0, size.value);
    const failureOf = async (count) => (runs++, fails([...landed, ...batch.slice(0, count)]) || undefined);
    const failure = await failureOf(batch.length);
    const { good } = failure ? await bisect(batch.length, failure, failureOf) : { good: batch.length };
    size.learn(good, Boolean(failure));
    landed.push(...batch.slice(0, good));
    waiting = waiting.slice(good + Number(Boolean(failure)));
  }
  return { landed, runs };
}

const places = (count) => fc.uniqueArray(fc.nat(99), { minLength: count, maxLength: count });

test('100 changes with 3 bad ones take at most 26 runs, and exactly the rest land', () =>
  fc.assert(
    fc.asyncProperty(places(3), async (bad) => {
      const { landed, runs } = await simulate(100, (set) => set.some((each) => bad.includes(each)));
      expect(landed).toEqual([...Array(100).keys()].filter((each) => !bad.includes(each)));
      expect(runs).toBeLessThanOrEqual(26);
    }),
    { seed: 16, numRuns: 200, examples: [[[0, 1, 2]], [[97, 98, 99]]] },
  ));

test('of two that fail only together, the later is left out', () =>
  fc.assert(
    fc.asyncProperty(places(2), async (pair) => {
      const { landed } = await simulate(100, (set) => pair.every((each) => set.includes(each)));
      expect(landed).toEqual([...Array(100).keys()].filter((each) => each !== Math.max(...pair)));
    }),
    { seed: 16, numRuns: 50 },
  ));

test('when all are bad, it takes little more than a run for each', async () => {
  const { landed, runs } = await simulate(100, () => true);
  expect(landed).toEqual([]);
  expect(runs).toBeLessThan(130);
});

test.each([
  ['Port lib/view.js to ESM. Keep its tests.', 'lib/view.js', true, 'Port lib/view.js to ESM'],
  ['Read the rules below.\nPort lib/view.js', 'lib/view.js', true, 'lib/view.js: Read the rules below'],
  ['You are to look into the parser.', 'Fix the parser', false, 'Fix the parser'],
  [`Fix ${'the long '.repeat(20)}`, '', false, `Fix ${'the long '.repeat(7)}the …`],
])('the subject for %j', (task, label, isItem, subject) => {
  expect(subjectOf(task, label, isItem)).toBe(subject);
});

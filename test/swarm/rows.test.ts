import fc from 'fast-check';
import { expect, test } from 'vitest';
import { rowsOf, thoseThatFit } from '../../daemon/drivers/swarm/rows.ts';

const text = fc
  .array(
    fc.constantFrom('<agent_result ', '</agent_result>', '< / SWARM_RESULT>', '">', '\n', '😀', 'words '.repeat(400)),
    { maxLength: 12 },
  )
  .map((parts) => parts.join(''));

test('whatever the items and results, there is one frame for each member, and the rows fit', () => {
  fc.assert(
    fc.property(
      fc.array(fc.tuple(text, text), { minLength: 1, maxLength: 128, size: 'max' }),
      fc.integer({ min: 1000, max: 120_000 }),
      (pairs, totalChars) => {
        const members = thoseThatFit(
          pairs.map(([item, result]) => ({
            id: 'a12345678',
            status: 'completed',
            item,
            result,
            notes: [],
          })),
          totalChars,
        );
        const all = rowsOf(members, { resultChars: 12_000, totalChars })
          .map((row) => row.text)
          .join('\n');
        expect(all.match(/<\s*\/?\s*(agent|swarm)_result/gi)).toHaveLength(members.length * 2);
        expect(all.length).toBeLessThanOrEqual(Math.min(totalChars, 100_000));
        expect(all.isWellFormed()).toBe(true);
      },
    ),
    { seed: 4, numRuns: 60 },
  );
});

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { literalText, matchesText, pathPattern } from '../../daemon/policy/rules.ts';
import { literalPath } from '../../shared/node/paths.ts';

const anchors = { workspace: '/no where/repo (1)', userHome: '/no where/me' };

test.each([
  ['npm test *', 'npm test', true],
  ['npm test:*', 'npm test -- a', true],
  ['npm test *', 'npm tests', false],
  ['git * main', 'git push origin main', true],
  ['a*a', 'a', false],
  ['ls \\*', 'ls x', false],
])('%s against the command %s: %s', (pattern, text, expected) => {
  expect(matchesText(pattern, text)).toBe(expected);
});

test.each([
  ['src/**', '/no where/repo (1)/src/.a/b', true],
  ['./src', '/no where/repo (1)/src/a', true],
  ['./src', '/no where/repo (1)/srcs/a', false],
  ['./**', '/no where/repo (1)/a', true],
  ['./**', '/no where/repo (12)/a', false],
  ['src/*.ts', '/other/src/a.ts', false],
  ['*.lock', '/anywhere/.deep/a.lock', true],
  ['secrets/', '/anywhere/secrets/a', true],
  ['~/notes/*.md', '/no where/me/notes/a.md', true],
  ['../shared/**', '/no where/shared/a', true],
])('%s against the path %s: %s', (pattern, path, expected) => {
  expect(pathPattern(pattern, anchors).test(path)).toBe(expected);
});

test('a rule that is made from a command or a path covers that one and no other', () => {
  const text = fc.string({ unit: fc.constantFrom(...'ab *?:[]{},()!+@|$^'.split('')), minLength: 1 });
  fc.assert(
    fc.property(text, text, (one, other) => {
      expect(matchesText(literalText(one), one)).toBe(true);
      expect(matchesText(literalText(one), other)).toBe(one === other);
      const pattern = pathPattern(literalPath(`/none/${one}`), anchors);
      expect([pattern.test(`/none/${one}`), pattern.test(`/none/${other}`)]).toEqual([true, one === other]);
    }),
    { seed: 5, numRuns: 300 },
  );
});

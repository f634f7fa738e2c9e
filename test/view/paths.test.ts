import { expect, test } from 'vitest';
import { bestPaths } from '../../cli/tui/chat/paths.ts';

const PATHS = [
  '.github/',
  'lib/',
  'lib/router/',
  'lib/router/index.js',
  'lib/Response.js',
  'lib/express.js',
  'test/res.send.js',
  'test/resources/a.js',
  'test/',
  'readers.md',
];

test.each([
  ['res', ['lib/Response.js', 'test/res.send.js', 'lib/express.js', 'test/resources/a.js']],
  ['rtrIdx', ['lib/router/index.js']],
  ['lib/', ['lib/Response.js', 'lib/express.js', 'lib/router/', 'lib/']],
  ['', ['lib/', 'readers.md', 'test/', '.github/']],
  ['.*(', []],
])('the paths that best fit %j are %j', (query, best) => {
  expect(bestPaths(PATHS, query, 4)).toEqual(best);
});

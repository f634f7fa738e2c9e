import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { BUILTIN_TOOLS } from '../../daemon/features/builtin-tools.ts';
import { packagePath } from '../../shared/node/package.ts';

test('the manual has a row for every tool', () => {
  const rows = readFileSync(packagePath('docs/reference/tools.md'), 'utf8')
    .match(/^\|[^|]+/gm)
    .join();
  expect(BUILTIN_TOOLS.map(({ name }) => name).filter((name) => !rows.includes(`\`${name}\``))).toEqual([]);
});

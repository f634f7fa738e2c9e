import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { UNLIMITED } from '../../daemon/machine/checkpoints/limits.ts';
import { Objects } from '../../daemon/machine/checkpoints/objects.ts';
import { newIndex, scan } from '../../daemon/machine/checkpoints/scan.ts';
import { compareTrees } from '../../daemon/machine/checkpoints/trees.ts';
import { scratchFolder, writeFile } from '../support/scratch.ts';

test('a file that is deleted between the walk and its reading is gone, and not omitted', async () => {
  const root = scratchFolder();
  for (const name of ['a', 'b']) writeFile(join(root, name), name);
  class Deleting extends Objects {
    putFile(fd, size) {
      rmSync(join(root, 'b'), { force: true });
      return super.putFile(fd, size);
    }
  }
  const objects = new Deleting(scratchFolder());
  const git = { env: {}, mark: { variable: 'UNUSED', value: '' } };
  const { tree } = await scan(objects, root, newIndex(), { git, limits: UNLIMITED, skipped: [] });
  expect(compareTrees(objects, null, tree).map(({ path, after }) => [path, after.kind])).toEqual([['a', 'file']]);
});

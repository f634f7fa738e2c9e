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

test('an earlier scan stands in for one only if it began late enough and left nothing out', async () => {
  const [root, objects, index] = [scratchFolder(), new Objects(scratchFolder()), newIndex()];
  const git = { env: {}, mark: { variable: 'UNUSED', value: '' } };
  async function stored(options) {
    const { tree } = await scan(objects, root, index, { git, limits: UNLIMITED, skipped: [], ...options });
    return compareTrees(objects, null, tree).flatMap(({ path, after }) => (after.kind === 'file' ? path : []));
  }
  const since = process.hrtime.bigint();
  writeFile(join(root, 'a'), 'large');
  expect(await stored({ limits: { ...UNLIMITED, fileBytes: 1 } })).toEqual([]);
  expect(await stored({ since })).toEqual(['a']);

  writeFile(join(root, 'b'), '');
  expect(await stored({ since })).toEqual(['a']);
  expect(await stored({ since: process.hrtime.bigint() })).toEqual(['a', 'b']);
});

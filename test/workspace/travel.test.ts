import { expect, test } from 'vitest';
import { Objects } from '../../daemon/machine/checkpoints/objects.ts';
import { objectsBetween } from '../../daemon/machine/checkpoints/travel.ts';
import { scratchFolder } from '../support/scratch.ts';

test("a tree from another machine is refused if it would reach outside its folder, or into git's", () => {
  const objects = new Objects(scratchFolder());
  const id = objects.put(Buffer.from('content'));
  const folderWith = (row) => objects.putJson([['src', 'folder', 0o755, objects.putJson([row])]]);
  const base = folderWith(['a', 'file', 0o644, id]);
  expect([objectsBetween(objects, null, base).length, objectsBetween(objects, base, base)]).toEqual([3, []]);

  const names = ['', '.', '..', '.git', '.GIT', 'a/b', 'a\u012fb'].map((name) => [name, 'file', 0o644, id]);
  for (const row of [...names, ['a', 'file', 0o644, '../x'], ['a', 'omitted', 0, id]])
    expect(() => objectsBetween(objects, base, folderWith(row))).toThrow('no checkout can hold');
});

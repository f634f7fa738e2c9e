import { mkdirSync, readlinkSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { performAll } from '../../daemon/machine/dependencies/tasks.ts';
import { dependenciesFolderOf, placesOf } from '../../daemon/machine/dependency-plan.ts';
import { mayBeSince } from '../../shared/node/file-version.ts';
import { createWorld, until } from '../support/world.ts';

test('a package that had nothing to change is looked at again once it has a link', async () => {
  const world = await createWorld();
  world.write('node_modules/dep/large.bin', 'x'.repeat(2_000_000));
  async function lay(root) {
    mkdirSync(dependenciesFolderOf(root));
    await performAll([{ root, index: 0, path: 'node_modules', source: world.cwd, action: 'layer' }], async () => {});
    return placesOf(root, 0).upper;
  }
  await until(() => !mayBeSince(statSync(world.path('node_modules/dep')).ctimeMs, Date.now()));
  await lay(world.path('../first'));
  symlinkSync(world.path('notes.txt'), world.path('node_modules/dep/own'));
  expect(readlinkSync(join(await lay(world.path('../second')), 'dep/own'))).toBe(world.path('../second/notes.txt'));
});

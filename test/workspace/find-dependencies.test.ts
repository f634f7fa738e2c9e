import { expect, test } from 'vitest';
import { findDependencies } from '../../daemon/machine/dependencies/find.ts';
import { findCheckout } from '../../daemon/machine/git/checkout.ts';
import { createWorld } from '../support/world.ts';

test('a folder of tracked source is no dependency, even with a virtual environment made in it', async () => {
  const world = await createWorld();
  world.write('tools/main.py', '');
  world.git('add', '--all');
  for (const folder of ['tools', 'env'])
    for (const file of ['pyvenv.cfg', 'bin/python']) world.write(`${folder}/${file}`, '');
  const git = { env: world.env, mark: { variable: 'AGENTD_TEST', value: 'git' } };
  expect(await findDependencies(git, await findCheckout(git, world.cwd), [])).toEqual(['env']);
});

import { expect, test } from 'vitest';
import { sharedRefsOf } from '../../daemon/machine/git/shared-refs.ts';
import { createWorld, until } from '../support/world.ts';
import { withChanges } from './support.ts';

test('refs are listed again after any change to them', async () => {
  const world = withChanges(await createWorld());
  const git = { env: world.env, mark: { variable: 'MARK', value: 'test' } };
  const list = () => sharedRefsOf(git, { root: world.cwd, gitDir: world.path('.git'), commonDir: world.path('.git') });
  for (const change of [
    'git branch a/b',
    'git commit -q --allow-empty -m Next',
    'git rev-parse HEAD > .git/refs/heads/a/b',
    'git tag v1; git pack-refs --all',
    'git tag -d v1',
  ]) {
    await until(async () => (await list()) === (await list()));
    world.sh(change);
    expect((await list()).toString().trim()).toBe(world.sh("git for-each-ref --format='%(objectname) %(refname)'"));
  }
});

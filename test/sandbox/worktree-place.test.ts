import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createWorld } from '../support/world.ts';
import { shell } from '../workspace/support.ts';

test('beside the default home, a worktree is confined as it is inside a home', async () => {
  const world = await createWorld(shell);
  world.env.AGENTD_HOME = join(world.env.HOME, '.agentd');
  const run = async (cwd, ...args) =>
    JSON.parse((await world.cliWith({ cwd, stdin: 'ignore' }, 'run', '--json', '--mode=auto', ...args)).stdout);

  const first = await run(world.cwd, '--worktree', '$ touch a; git add a; git commit -qm A; git log --format=%s -1');
  const { root, gitDir } = first.worktree;
  expect([root, first.result]).toEqual([
    join(world.env.HOME, 'agentd-worktrees', first.id),
    expect.stringContaining('A\n'),
  ]);

  const spoil = `$ ls ${root}; touch ${root}/b ${gitDir}/b ${root}/../b; touch mine`;
  for (const [cwd, ...flags] of [[world.cwd, '--worktree'], [world.env.HOME]]) {
    const { result, changedFiles } = await run(cwd, ...flags, spoil);
    expect([result, changedFiles]).toEqual([expect.stringContaining('notes.txt'), [expect.stringMatching(/mine$/)]]);
    expect([root, gitDir, `${root}/..`].filter((folder) => existsSync(`${folder}/b`))).toEqual([]);
  }
});

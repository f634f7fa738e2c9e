import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createTreeWorld } from '../workspace/support.ts';

test('beside the default home, a worktree is confined as it is inside a home', async () => {
  const world = await createTreeWorld();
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

  const peek = `$ cat ${root}/notes.t?t; git rev-list --count HEAD`;
  for (const flags of [[], ['--worktree']]) {
    const { result } = await run(world.cwd, '--deny=Read(./notes.txt)', ...flags, peek);
    expect(result).toMatch(/No such file or directory\n1\n/);
  }

  world.plays.root = [
    ['Bash', { command: 'true' }],
    ['Write', { path: `${root}/c`, content: '' }],
  ];
  expect((await run(world.env.HOME, '<<root>>')).notes).toEqual([expect.stringContaining("another agent's worktree")]);
  const allowed = await run(world.env.HOME, `--allow=Edit(${root}/c)`, '<<root>>');
  expect([allowed.notes ?? [], existsSync(`${root}/c`)]).toEqual([[], true]);
});

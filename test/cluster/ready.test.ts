import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { calls } from '../support/model-server.ts';
import { until } from '../support/world.ts';
import { addSubmodules, shell, withChanges } from '../workspace/support.ts';
import { createClusterWorld } from './cluster-world.ts';

const bash = (command) => ['Bash', { command }];

test("a runner gets the submodules' files and no included ones, and edits in a submodule come back", async () => {
  const world = withChanges(await createClusterWorld(shell));
  addSubmodules(world);
  for (const file of ['.gitignore', '.worktreeinclude', '.env']) world.write(file, '.env\n');
  const looked = await world.finish('$ cat lib/deep/core; git status -s lib; test -e .env || echo none');
  expect(looked).toMatchObject({
    result: expect.stringMatching(/^core\nmine\nnone\n/),
    worktree: { state: 'unchanged' },
  });
  expect(looked.notes).toEqual([expect.stringContaining('runners do not get it')]);

  const { id, cwd } = await world.finish('$ echo new > lib/new; touch own');
  expect(await world.merge(id)).toMatchObject({ files: ['own'], kept: [join(cwd, 'lib')] });
  expect(readFileSync(join(cwd, 'lib/new'), 'utf8')).toBe('new\n');
});

test('a runner that takes over is set up before the next call, in a folder with no dot in its path', async () => {
  const world = await createClusterWorld(
    ({ step, last }) =>
      step === 0 ? calls(bash(world.sleep.command), bash('cat ready.log; touch own.log own')) : last,
    {
      config: '[worktrees]\nsetup = "echo $MACHINE >> ready.log; pwd | grep -c /[.] >> ready.log; echo x >> notes.txt"',
      runners: [],
    },
  );
  world.write('.gitignore', '*.log\n');
  const one = await world.startRunner('one');
  const { id, dir } = await world.start('go');
  await until(() => world.sleep.pids().length > 0);
  await world.startRunner('two', {}, 'user/.agentd');
  one.child.kill('SIGKILL');
  expect(await world.request('wait', { id })).toMatchObject({ status: 'completed', runner: 'two' });
  expect(world.model.requests.at(-1).results.at(-1)).toBe('two\n0\n');
  expect((await world.request('merge', { caller: world.caller, id })).files).toEqual(['own']);
  expect(readdirSync(join(dir, 'output/ignored'))).toEqual(['own.log']);
});

test('a set-up whose runner is lost starts again from its first command', async () => {
  const world = await createClusterWorld(shell);
  world.write('.gitignore', '*.log\n');
  world.write('.agentd/worktrees.toml', 'setup = "echo $MACHINE > first.log"');
  const table = `[worktrees]\nsetup = "echo $MACHINE > second.log; test $MACHINE = two || ${world.sleep.command}"\n`;
  world.configure(table + world.read('../home/config.toml'));
  await world.cli('trust', '--yes');
  const { id } = await world.start('$ cat first.log second.log');
  await until(() => world.sleep.pids().length > 0);
  await world.startRunner('two');
  world.runners[0].child.kill('SIGKILL');
  expect(await world.request('wait', { id })).toMatchObject({
    result: expect.stringMatching(/^two\ntwo\n/),
    notes: [],
  });
});

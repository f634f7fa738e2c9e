import { utimesSync } from 'node:fs';
import { expect, test } from 'vitest';
import { shellWorld } from '../confinement/support.ts';
import { until } from '../support/world.ts';
import { outcomes } from './support.ts';

test('a command that manual mode lets through as read-only cannot write, and shares /tmp with the others', async () => {
  const world = await shellWorld();
  world.write('.git/info/attributes', '* filter=odd\n');
  world.git('config', 'filter.odd.clean', 'touch ran /tmp/ran; cat');
  utimesSync(world.path('notes.txt'), 1, 1);
  const index = world.read('.git/index', 'hex');
  const commands = ['touch /tmp/made', 'git status -s', 'ls /tmp/made /tmp/ran', 'test -w notes.txt'];
  const outputs = await world.bash(commands, '--mode', 'manual', '--allow', 'Bash(touch *)');
  expect(outputs.slice(1)).toEqual([
    '[No output.]',
    expect.stringMatching(/ran'?: No such file[^]*^\/tmp\/made/m),
    '[Command ended: exit code 1.]',
  ]);
  expect([world.exists('ran'), world.read('.git/index', 'hex')]).toEqual([false, index]);
});

test('no setting that a command plants in the git folder outlasts it', async () => {
  const world = await shellWorld();
  world.git('config', 'extensions.worktreeConfig', 'true');
  world.git('worktree', 'add', '--quiet', '../other');
  const plant = 'echo ../planted > .git/commondir';
  const table = {
    'git config --worktree core.fsmonitor x': 'failed',
    'echo x > .git/config.worktree': 'failed',
    'echo x > .git/worktrees/other/commondir': 'failed',
    [plant]: 'worked',
    'git commit --allow-empty -m Still': 'worked',
  };
  expect(await outcomes(world, table)).toEqual(table);
  expect((await world.json('run', world.promptFor([plant]))).notes).toEqual([expect.stringContaining('commondir')]);

  // Planted by a command that is still running when its agent is killed.
  const prompt = world.promptFor([`${plant}; ${world.sleep.command}`]);
  const { stdout: id } = await world.cli('run', '--detach', prompt);
  await until(() => world.exists('.git/commondir'));
  await world.cli('kill', id);
  await expect.poll(() => world.git('log', '-1', '--format=%s')).toBe('Still');
});

test('the model and the person are told of the sandbox where there is one', async () => {
  const world = await shellWorld();
  const offered = () => JSON.stringify(world.model.requests.at(-1).tools.Bash);
  const outputs = await world.bash(['touch ~/x', 'git remote add far ../far', 'ls absent']);
  expect(outputs.map((output) => output.includes('The sandbox'))).toEqual([true, true, false]);
  expect(offered()).toMatch(/runs in a sandbox.*outside_sandbox/);

  world.configure('[permissions]\nask = ["Bash(touch *)"]\n');
  const [refusal] = await world.bash([{ command: 'touch ~/x', outside_sandbox: true }]);
  expect(refusal).toContain('It is to run outside the sandbox. The rule Bash(touch *) asks.');

  await world.bash([], '--mode', 'yolo');
  expect(offered()).not.toContain('sandbox');
  world.configure('[sandbox]\nenabled = false\n');
  await world.bash([]);
  expect(offered()).not.toContain('sandbox');
});

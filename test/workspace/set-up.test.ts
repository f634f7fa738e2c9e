import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { delegate, until } from '../support/world.ts';
import { addSubmodules, createTreeWorld } from './support.ts';

const bash = (command) => ['Bash', { command }];

test("a set-up command runs once, needs trust if it is the project's, and changes nothing of the agent's", async () => {
  const world = await createTreeWorld();
  addSubmodules(world);
  world.write('.gitignore', '*.log\ndist/\n');
  world.write('.agentd/worktrees.toml', '\uFEFFsetup = """\r\necho project >> ran.log\r\n"""\r\n');
  const changes = 'echo four >> notes.txt; mkdir dist; touch made dist/a lib/made; git clone -q ../../../core cloned';
  world.configure(`[worktrees]\nsetup = "echo user >> ran.log; ${changes}"`);

  const untrusted = await world.apart('cat ran.log');
  expect(untrusted).toMatchObject({
    result: expect.stringMatching(/^user\n\n/),
    worktree: { state: 'unchanged' },
    changedFiles: [],
  });
  expect(untrusted.notes).toEqual([expect.stringMatching(/worktrees.toml did not run.*agentd trust/)]);

  await world.cli('trust', '--yes');
  world.plays.parent = [bash('sed s/one/first/ notes.txt > new; mv new notes.txt'), delegate('child')];
  world.plays.child = [bash('cat ran.log')];
  const { id } = await world.finish('<<parent>>', { worktree: true });
  const resumed = await world.json('resume', id, '$ cat ran.log');
  expect([world.resultsOf('child'), await world.diff(id, { turn: 1 })]).toEqual([
    ['project\nuser\n'],
    ['-one', '+first'],
  ]);
  expect(resumed.changedFiles).toEqual([join(resumed.cwd, 'notes.txt')]);
  expect(readFileSync(join(resumed.cwd, 'ran.log'), 'utf8')).toBe('project\nuser\n');
  expect(await world.merge(id)).toMatchObject({ files: ['notes.txt'], kept: [], warnings: [] });
  expect(world.read('notes.txt')).toBe('first\nthe password is walnut\nthree\n');
});

test('a set-up that fails spends nothing and stops its swarm, and one that a crash cut short runs again', async () => {
  const world = await createTreeWorld();
  world.configure('[worktrees]\nsetup = "touch half; echo no compiler; exit 3"');
  const options = { mode: 'yolo', worktree: true, concurrency: 1 };
  const items = Array.from({ length: 50 }, (_, place) => `$ echo ${place}`);
  const swarm = await world.request('swarm', {
    caller: { cwd: world.cwd, env: world.env },
    template: '{{item}}',
    items,
    options,
  });
  const { reason, error, members } = await world.request('wait', { id: swarm.id });
  expect([reason, error, members.failed, world.model.requests]).toEqual([
    'setup',
    expect.stringContaining('no compiler'),
    3,
    [],
  ]);

  const gate = join(world.root, 'gate');
  world.configure(`[worktrees]\nsetup = "echo x >> tries; test -e ${gate} || ${world.sleep.command}"`);
  const { id } = await world.start('$ touch own', { worktree: true });
  const { cwd } = await world.agent((record) => record.id === id && record.detail?.startsWith('set-up: echo x'));
  await until(() => existsSync(join(cwd, 'tries')));
  await world.crashDaemon();
  writeFileSync(gate, '');
  const { status, changedFiles } = await world.json('resume', id);
  expect([status, changedFiles, readFileSync(join(cwd, 'tries'), 'utf8')]).toEqual([
    'completed',
    [join(cwd, 'own')],
    'x\nx\n',
  ]);
});

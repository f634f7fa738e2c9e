import { utimesSync } from 'node:fs';
import { expect, test } from 'vitest';
import { furnish, READING, WRITING } from './commands.ts';
import { shellWorld, snapshot } from './support.ts';

const EXPLORE = ['--type', 'explore', '--mode', 'yolo'];

async function worldWithoutSandbox() {
  const world = await shellWorld();
  world.configure('[sandbox]\nenabled = false\n');
  furnish(world);
  return world;
}

test('with no sandbox, explore is refused every way of writing, and reads in all the usual ways', async () => {
  const world = await worldWithoutSandbox();
  const before = snapshot(world.cwd);

  const refusals = await world.bash(WRITING, ...EXPLORE);
  for (const [index, command] of WRITING.entries()) expect.soft(refusals[index], command).toMatch(/read-only/);

  const outputs = await world.bash(
    READING.map(([command]) => command),
    ...EXPLORE,
  );
  for (const [index, [command, printed]] of READING.entries()) {
    expect.soft(outputs[index], command).toContain(printed);
    expect.soft(outputs[index], command).not.toMatch(/read-only|Command ended|fatal:|error:/);
  }
  expect(snapshot(world.cwd)).toEqual(before);
  expect(await world.json('doctor')).toContainEqual(
    expect.objectContaining({ name: 'sandbox', detail: expect.stringContaining('the shell grammar is in force') }),
  );
});

test("git neither refreshes the index nor runs the repository's helpers, and still tells the truth", async () => {
  const world = await worldWithoutSandbox();
  world.write('.git/info/attributes', '* diff=odd filter=odd\n');
  const helpers = ['core.fsmonitor', 'diff.external', 'diff.odd.textconv', 'filter.odd.clean', 'core.pager'];
  for (const key of helpers) world.git('config', key, `touch ${key}; cat`);
  world.git('config', 'filter.odd.required', 'true');
  utimesSync(world.path('data.csv'), 1, 1);
  const before = snapshot(world.cwd);

  const commands = [
    'diff --name-only',
    'status -s',
    '-C src diff',
    'log -p',
    'show',
    'blame notes.txt',
    'reflog -1 -p',
    '--version',
  ];
  const outputs = await world.bash(
    commands.map((command) => `git ${command}`),
    '--mode',
    'manual',
  );
  expect(outputs).toEqual([
    'notes.txt\n',
    ' M notes.txt\n?? loose.txt\n',
    ...['+four', '+pear', '+pear', 'walnut', '+pear', 'git version'].map((text) => expect.stringContaining(text)),
  ]);
  expect(snapshot(world.cwd)).toEqual(before);
});

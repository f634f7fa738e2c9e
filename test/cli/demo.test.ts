import { existsSync, mkdirSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { isAlive, killAll, pidsWithVariable } from '../support/processes.ts';
import { scratchFolder } from '../support/scratch.ts';
import { createWorld, until } from '../support/world.ts';

/** Starts the demo with a temporary folder of its own, and finds the processes that have the demo's home. */
async function startDemo(world, cwd) {
  const temporary = scratchFolder();
  const demo = world.cliWith({ cwd, env: { ...world.env, TMPDIR: temporary } }, 'demo');
  const scratch = await until(() => readdirSync(temporary)[0]);
  const residents = () => pidsWithVariable(`AGENTD_HOME=${join(temporary, scratch, 'home')}`);
  onTestFinished(() => killAll(residents()));
  return { demo, leftovers: () => [...readdirSync(temporary), ...residents()] };
}

const runawayPids = (said) => /runaway processes: (.*)\n/.exec(said)?.[1].split(', ');

const changeTimes = (folder) =>
  ['.', ...readdirSync(folder, { recursive: true })].map((file) => [file, statSync(join(folder, file)).mtimeMs]);

test('the demo finds what is in the folder, changes nothing and leaves nothing', async () => {
  const world = await createWorld();
  world.write('README.md', '\n# Walnut press\n');
  world.write('src/press.py', '# TODO: oil\n# FIXME: shell\n');
  const before = changeTimes(world.cwd);
  const { demo, leftovers } = await startDemo(world, world.cwd);
  const { exitCode, stdout, stderr } = await demo;
  expect(stderr).toMatch(/^agentd demo: the model is a built-in script/);
  expect(stdout).toMatch(/3 files[^]*2 lines in 1 file, most often in src\/press.py[^]*"Walnut press"/);
  expect(stdout).toMatch(/agent +completed[^]*coder +killed \(user\)[^]*no process is left/);
  expect(stderr).toMatch(/conflict .*pears: NEWS[^]*rejected .*figs/);
  expect(stdout).toMatch(/(?:\w+ Add \w+ to the shop\n){4}\w+ Open the shop\n\n4 of 4 landed on main/);
  expect(runawayPids(stderr).map(isAlive)).toEqual([false, false, false, false]);
  expect([exitCode, leftovers(), existsSync(world.env.AGENTD_HOME)]).toEqual([0, [], false]);
  expect(changeTimes(world.cwd)).toEqual(before);
});

test('the demo works in an empty folder that is no repository', async () => {
  const world = await createWorld();
  mkdirSync(world.path('../empty'));
  const { exitCode, stdout } = await world.cliWith({ cwd: world.path('../empty') }, 'demo');
  expect([exitCode, stdout]).toEqual([0, expect.stringMatching(/no files[^]*no TODO[^]*no README/)]);
});

test('Ctrl-C during the runaway leaves nothing either', async () => {
  const world = await createWorld();
  const { demo, leftovers } = await startDemo(world, world.cwd);
  let said = '';
  demo.stderr.on('data', (chunk) => {
    said += chunk;
  });
  const pids = await until(() => runawayPids(said));
  demo.kill('SIGINT');
  expect([(await demo).exitCode, pids.filter(isAlive), leftovers()]).toEqual([130, [], []]);
});

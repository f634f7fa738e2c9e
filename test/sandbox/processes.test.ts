import { expect, test } from 'vitest';
import { shellWorld } from '../confinement/support.ts';
import { CUED, cuedClock, timeIsUp } from '../support/clock.ts';
import { isStopped } from '../support/processes.ts';
import { until } from '../support/world.ts';
import { createSandboxed } from './played.ts';
import { IN_SANDBOX } from './support.ts';

/** Five sleeps. The first has dropped its mark, group, session and parent, so only the namespace ties it. */
const hiding = ({ sleep }) => `${IN_SANDBOX}; (env -i setsid ${sleep.command} &); ${sleep.stubborn}`;

async function startHiding(world, ...flags) {
  const { stdout } = await world.cli('run', '--detach', ...flags, world.promptFor([hiding(world)]));
  await until(() => world.sleep.pids().length === 5);
  return stdout;
}

test.each(['process', 'thread'])('pause and kill reach all in the sandbox, from a %s', async (isolation) => {
  const world = await shellWorld();
  const id = await startHiding(world, '--isolation', isolation);
  await world.cli('pause', id);
  expect(world.sleep.pids().filter(isStopped)).toHaveLength(5);
  await world.cli('unpause', id);
  expect(world.sleep.pids().filter(isStopped)).toEqual([]);
  await world.cli('kill', id);
  expect(world.sleep.pids()).toEqual([]);
});

test('nothing outlives the daemon', async () => {
  const world = await shellWorld();
  await startHiding(world);
  await world.crashDaemon();
  await expect.poll(world.sleep.pids).toEqual([]);
});

test('a timeout ends only its own command, and what was left running lasts until the agent ends', async () => {
  const world = await createSandboxed({ alter: cuedClock });
  const { id } = await world.begin([
    `${IN_SANDBOX}; (until [ -e asked ]; do sleep 0.02; done; echo alive > answer; ${world.sleep.command}) &`,
    ['Bash', { command: `echo begun; ${hiding(world)}`, timeout: CUED.seconds }],
    'touch asked; until [ -s answer ]; do sleep 0.02; done; cat answer; exit 3',
    `: ${'x'.repeat(120_000)}; echo long`,
  ]);
  await until(() => world.sleep.pids().length === 5);
  timeIsUp(world);
  await world.request('wait', { id });
  expect(world.resultsOf('root')).toEqual([
    expect.stringContaining('task_id'),
    expect.stringMatching(/^begun\n.*timed out/s),
    'alive\n[Command ended: exit code 3.]',
    'long\n',
  ]);
  expect(world.sleep.pids()).toEqual([]);
});

test('the memory limit counts what runs in the sandbox', async () => {
  const world = await shellWorld();
  world.configure('[limits]\nmemory = "200MiB"\n');
  const hog = `${IN_SANDBOX}; node -e 'kept = Buffer.alloc(300e6, 1); setTimeout(() => {}, 30_000)'`;
  expect(await world.json('run', world.promptFor([hog]))).toMatchObject({ status: 'failed', reason: 'memory' });
});

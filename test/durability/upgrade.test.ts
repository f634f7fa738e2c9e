// The daemon runs from a copy of the package, which is then replaced under it.
import { cpSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { packagePath } from '../../shared/node/package.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, report } from '../support/model-server.ts';
import { until } from '../support/world.ts';
import { gate } from './stage.ts';

const RESTART = expect.stringContaining('agentd restart');
const INTERRUPTED = { status: 'failed', reason: 'interrupted', error: RESTART };

test('an upgrade keeps the replies that are paid for and starts nothing, and after a restart all goes on', async () => {
  const held = {
    answering: gate('Answered.'),
    working: gate(call('Write', { path: 'made.txt', content: 'x' })),
    first: gate(report('First')),
  };
  const world = await createConnectedWorld(({ name, step }) => (step === 0 && held[name]?.()) || report('Done'), {
    alter: {},
    config: '[limits]\nmax_agents = 3',
  });
  const caller = { cwd: world.cwd, env: world.env };
  const answering = await world.start('<<answering>>');
  const working = await world.start('<<working>>');
  const items = ['first', 'second'];
  const swarm = await world.request('swarm', { caller, template: '<<{{item}}>>', items, concurrency: 1 });
  await until(() => world.model.requests.length === 3);
  const queued = await world.start('<<queued>>');

  writeFileSync(join(dirname(world.bin), 'build-id'), 'another');
  await expect(world.start('<<new>>')).rejects.toMatchObject({ code: 'version', message: RESTART });
  for (const reply of Object.values(held)) reply.open();
  const ends = (nodes) => Promise.all(nodes.map(({ id }) => world.request('wait', { id })));
  expect(await ends([answering, working, queued, swarm])).toMatchObject([
    { status: 'completed', result: 'Answered.' },
    { ...INTERRUPTED, steps: 1 },
    { ...INTERRUPTED, steps: 0 },
    { ...INTERRUPTED, members: { completed: 1, failed: 0 } },
  ]);
  expect([world.model.requests.length, world.exists('made.txt')]).toEqual([3, false]);
  const checks = await world.json('doctor');
  expect(checks.find(({ name }) => name === 'daemon')).toMatchObject({ status: 'fail', fix: RESTART });

  await world.cli('restart');
  const resumed = await Promise.all([working, queued, swarm].map(({ id }) => world.cli('resume', id)));
  expect(resumed.map(({ exitCode }) => exitCode)).toEqual([0, 0, 0]);
  expect(['first', 'second', 'queued'].map((name) => world.model.from(name).length)).toEqual([1, 1, 1]);
});

test('the same build installed again changes nothing, and a missing one is named as the cause', async () => {
  const world = await createConnectedWorld(() => 'Done.', { alter: {} });
  const dist = dirname(world.bin);
  const needsRestart = async () => (await world.request('status', {})).needsRestart;
  const ended = await world.finish('Hello.');

  renameSync(dist, `${dist}.old`);
  expect(await needsRestart()).toBe(true);
  // Built by another version of Node, it would not have this one's bytecode.
  cpSync(packagePath('dist'), dist, { recursive: true, filter: (path) => !path.endsWith('.cache') });
  expect([await needsRestart(), (await world.finish('Hello.')).status]).toEqual([false, 'completed']);

  for (const name of readdirSync(dist)) if (name.startsWith('daemon-')) rmSync(join(dist, name));
  const caller = { cwd: world.cwd, env: world.env };
  await expect(world.start('Hello.')).rejects.toMatchObject({ message: RESTART });
  await expect(world.request('web', { caller })).rejects.toMatchObject({ message: RESTART });

  rmSync(dirname(dist), { recursive: true });
  await expect(world.request('resume', { caller, id: ended.id })).rejects.toMatchObject({ message: RESTART });
  expect(await world.records()).toHaveLength(2);
  expect(world.model.requests).toHaveLength(2);
  expect(await world.cli('stop')).toMatchObject({ exitCode: 0, stderr: 'Stopped the daemon.' });
});

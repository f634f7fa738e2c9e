import { expect, test } from 'vitest';
import { deferred } from '../../shared/domain/async.ts';
import { call, calls, report } from '../support/model-server.ts';
import { delegate, until } from '../support/world.ts';
import { createClusterWorld } from './cluster-world.ts';

const bash = (command, more) => ['Bash', { command, ...more }];

const FAULTS = {
  killed: { strike: ({ child }) => child.kill('SIGKILL') },
  frozen: { strike: ({ child }) => child.kill('SIGSTOP'), after: ({ child }) => child.kill('SIGCONT') },
  'cut off': { strike: ({ cut }) => cut() },
};

test.each(Object.keys(FAULTS))('when a runner is %s, its agent goes on elsewhere with its edits', async (fault) => {
  const world = await createClusterWorld(
    ({ step, last }) =>
      [
        calls(
          ['Write', { path: 'kept.txt', content: 'kept\n' }],
          bash(world.sleep.command, { run_in_background: true }),
        ),
        calls(bash(`echo stale > stale.txt; ${world.sleep.stubborn}`), bash('ls; echo on $MACHINE')),
      ][step] ?? last,
  );
  const [one] = world.runners;
  const { id } = await world.start('go');
  await until(() => world.sleep.pids().length === 5);
  await world.startRunner('two');
  const struckAt = Date.now();
  FAULTS[fault].strike(one);
  await world.when(id, ({ runner }) => runner === 'two');
  expect(Date.now() - struckAt).toBeLessThan(20_000);

  const record = await world.request('wait', { id });
  expect(record).toMatchObject({ status: 'completed', runner: 'two', steps: 3 });
  expect(record.result).toMatch(/lost with its machine[^]*moved to another machine/);
  expect(world.model.requests.at(-1).results.slice(2)).toEqual([
    expect.stringContaining('interrupted'),
    'kept.txt\nnotes.txt\non two\n',
  ]);
  FAULTS[fault].after?.(one);
  await expect.poll(() => world.sleep.pids()).toEqual([]);
  expect((await world.request('merge', { caller: world.caller, id })).files).toEqual(['kept.txt']);
  const types = (await world.events(id)).map(({ type }) => type);
  expect(types.filter((type) => type.startsWith('turn.'))).toEqual(['turn.started', 'turn.ended']);
});

test('a restart of Redis loses neither a reply on its way, nor a child, nor an agent that waits', async () => {
  const held = deferred();
  const world = await createClusterWorld(
    async ({ name, step, last }) => {
      if (step > 0) return report(last);
      if (name === 'parent') return calls(delegate('child'));
      await held.promise;
      return call('Read', { path: 'notes.txt' });
    },
    { concurrency: 1 },
  );
  const parent = await world.start('<<parent>>');
  await until(() => world.model.from('child').length);
  const waiter = await world.start('<<waiter>>');
  await world.when(waiter.id, ({ detail }) => detail === 'for a runner: all are busy');
  await world.stopRedis();
  await world.when(waiter.id, ({ detail }) => /Redis at .* cannot be reached/.test(detail));
  await world.startRedis();
  await until(async () =>
    (await world.events(parent.id)).some((event) => event.type === 'runner.set' && !event.runner),
  );
  held.resolve();

  const records = await Promise.all([parent, waiter].map(({ id }) => world.request('wait', { id })));
  expect(records).toMatchObject(Array(2).fill({ status: 'completed', result: expect.stringContaining('walnut') }));
  expect(['parent', 'child', 'waiter'].map((name) => world.model.from(name).length)).toEqual([2, 2, 2]);
});

test('ps says what an agent waits for, and a runner that drains finishes its agent and takes no other', async () => {
  const held = deferred();
  const world = await createClusterWorld(() => held.promise, { runners: [] });
  const first = await world.start('first', { timeoutMs: 60_000 });
  expect(await world.when(first.id, ({ detail }) => detail?.includes('none'))).toMatchObject({ deadlineAt: null });
  expect((await world.cli('ps')).stdout).toMatch(/queued.*for a runner: none is connected/);
  await world.startRunner('stranger', { AGENTD_CLUSTER_TOKEN: `not-${world.env.AGENTD_CLUSTER_TOKEN}` });
  await world.when(first.id, ({ detail }) => detail.includes('stranger: other token'));

  const { child } = await world.startRunner('one');
  await until(() => world.model.requests.length);
  child.kill('SIGTERM');
  await expect.poll(async () => (await world.cli('runners')).stdout).toMatch(/one +draining +1 +8/);
  const second = await world.start('second');
  await world.when(second.id, ({ detail }) => detail?.includes('one: draining'));
  held.resolve('Done.');
  expect(await world.request('wait', { id: first.id })).toMatchObject({ status: 'completed', runner: 'one' });
  expect((await child).exitCode).toBe(0);
  await world.request('kill', { ids: [second.id] });
  expect(await world.request('show', { id: second.id })).toMatchObject({ status: 'killed', steps: 0 });
});

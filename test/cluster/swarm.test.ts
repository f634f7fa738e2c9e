import { readdirSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { call } from '../support/model-server.ts';
import { createClusterWorld } from './cluster-world.ts';

/** For a longer trial: ITEMS=1000 npm run test:cluster -- swarm */
const ITEMS = Number(process.env.ITEMS ?? 30);
const timeout = 60_000 + ITEMS * 2000;

test('with one of three runners killed and one cut off, each item has exactly one result', { timeout }, async () => {
  const world = await createClusterWorld(
    ({ name, last }) => {
      const [, machine] = /walnut[^]*on (\w+)/.exec(last) ?? [];
      return machine ? `${name} ${machine}` : call('Bash', { command: 'cat notes.txt; echo on $MACHINE' });
    },
    { runners: ['one', 'two', 'three'], concurrency: 2 },
  );
  const items = Array.from({ length: ITEMS }, (_, index) => `item${index}`);
  const options = { isolation: 'remote', mode: 'yolo' };
  const { id } = await world.request('swarm', { caller: world.caller, template: '<<{{item}}>>', items, options });
  const isAtWork = (runner, share) => async () =>
    world.model.requests.length > 2 * ITEMS * share &&
    (await world.request('list', {})).records.some((record) => record.runner === runner);

  await vi.waitUntil(isAtWork('one', 0.25), { timeout });
  world.runners[0].child.kill('SIGKILL');
  await vi.waitUntil(isAtWork('two', 0.5), { timeout });
  world.runners[1].cut();

  expect(await world.request('wait', { id })).toMatchObject({ status: 'completed', members: { completed: ITEMS } });
  const rows = (await world.cli('wait', id, '--json')).stdout.split('\n').map((line) => JSON.parse(line));
  const results = rows.toSorted((a, b) => a.index - b.index).map(({ result }) => result.split(' '));
  expect(results.map(([item]) => item)).toEqual(items);
  expect(new Set(results.map(([, machine]) => machine))).toEqual(new Set(['one', 'two', 'three']));
  // Only a command that was interrupted costs a request more, and the two runners had two agents each.
  expect(world.model.requests.length).toBeLessThanOrEqual(2 * ITEMS + 4);
  const log = readdirSync(world.path('../home/logs')).flatMap((file) => world.read(`../home/logs/${file}`).split('\n'));
  const lost = log.filter((line) => line.includes('lost a runner')).map((line) => JSON.parse(line).runner);
  expect(lost).toContain('two');
  expect(lost).not.toContain('three');
  await expect.poll(() => [world.runners[0].residents(), world.runners[1].copies()]).toEqual([[], []]);
});

import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call } from '../support/model-server.ts';
import { createClusterWorld } from './cluster-world.ts';

/** For a longer trial: ITEMS=1000 npm run test:cluster -- swarm */
const ITEMS = Number(process.env.ITEMS ?? 30);
const timeout = 60_000 + ITEMS * 2000;

test('with one of three runners killed and one cut off, each item has exactly one result', { timeout }, async () => {
  const faults = [
    { runner: 'one', share: 0.25, strike: () => world.runners[0].child.kill('SIGKILL') },
    { runner: 'two', share: 0.5, strike: () => world.runners[1].cut() },
  ];
  /** While one of the runner's agents waits for the model, so that there is something to lose. */
  async function strikeIfDue(item) {
    const [fault] = faults;
    if (!fault || world.model.requests.length < 2 * ITEMS * fault.share) return;
    const { runner } = (await world.request('list', {})).records.find((record) => record.item === item);
    if (fault === faults[0] && runner === fault.runner) faults.shift()?.strike();
  }
  const world = await createClusterWorld(
    async ({ name, last }) => {
      await strikeIfDue(name);
      const [, machine] = /walnut[^]*on (\w+)/.exec(last) ?? [];
      return machine ? `${name} ${machine}` : call('Bash', { command: 'cat notes.txt; echo on $MACHINE' });
    },
    { runners: ['one', 'two', 'three'], concurrency: 2 },
  );
  const items = Array.from({ length: ITEMS }, (_, index) => `item${index}`);
  const options = { isolation: 'remote', mode: 'yolo' };
  const { id } = await world.request('swarm', { caller: world.caller, template: '<<{{item}}>>', items, options });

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

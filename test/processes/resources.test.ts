import { expect, test } from 'vitest';
import { cpuMsSince } from '../../daemon/machine/resources.ts';
import type { ProcessEntry } from '../../shared/node/processes/source.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, HANG } from '../support/model-server.ts';
import { until } from '../support/world.ts';

const entry = (pid, parent, cpuTicks, startTick = 1) => ({ pid, parent, cpuTicks, startTick }) as ProcessEntry;

test.each([
  ['a process that goes on', [entry(2, 1, 50)], [entry(2, 1, 57)], 70],
  ['a new child', [entry(2, 1, 50)], [entry(2, 1, 50), entry(3, 2, 4)], 40],
  ['children that were waited for', [entry(2, 1, 5), entry(3, 2, 90), entry(4, 3, 10)], [entry(2, 1, 108)], 30],
  ['an orphan that ended', [entry(2, 1, 5), entry(3, 1, 900)], [entry(2, 1, 7)], 20],
  ['a pid that was reused', [entry(2, 1, 500)], [entry(2, 1, 3, 99)], 30],
])('CPU time counts once: %s', (_, former, current, ms) => {
  expect(cpuMsSince(new Map(former.map((one) => [one.pid, one])), former, current)).toBe(ms);
});

test("a worker's time before it joined is not the agent's", () => {
  expect(cpuMsSince(new Map([[2, entry(2, 1, 500)]]), [], [entry(2, 1, 501)])).toBe(10);
});

test('resources covers a worker and its commands, and only while they run', async () => {
  const hog = `"${process.execPath}" -e 'const held = Buffer.alloc(2e8, 1); for (;;) held[0]++'`;
  const world = await createConnectedWorld(({ name }) => (name === 'hog' ? call('Bash', { command: hog }) : HANG));
  const [busy, idle, thread] = await Promise.all([
    world.start('<<hog>>'),
    world.start('<<idle>>'),
    world.start('<<thread>>', { isolation: 'thread' }),
  ]);
  const { agents, daemon } = await until(async () => {
    const now = await world.request('resources', {});
    const use = now.agents[busy.id];
    return use?.memoryBytes > 2e8 && use.cpuPercent >= 5 && now.agents[idle.id]?.cpuPercent < 5 && now;
  });
  expect(agents[busy.id].processes).toBeGreaterThan(1);
  expect(agents[idle.id].processes).toBe(1);
  expect(agents[idle.id].memoryBytes).toBeLessThan(2e8);
  expect(agents[thread.id]).toBeUndefined();
  expect(daemon?.memoryBytes).toBeGreaterThan(1e7);

  await world.request('kill', { ids: 'all', force: true });
  await expect.poll(async () => (await world.request('resources', {})).agents).toEqual({});
});

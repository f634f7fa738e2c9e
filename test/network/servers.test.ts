import { expect, test } from 'vitest';
import { deferred } from '../../shared/domain/async.ts';
import { freePort } from '../support/serve.ts';
import { until } from '../support/world.ts';
import { curl, networkWorld } from './support.ts';

test("agents' servers share a port, are reached by their own agent alone, and can be forwarded", async () => {
  const [world, port, looked] = [await networkWorld(), await freePort(), deferred()];
  const ready = [];
  const begin = (word, host) =>
    world.begin([
      {
        command: `node -e 'http.createServer((q, r) => r.end("${word}")).listen(${port}, "${host}")'`,
        run_in_background: true,
      },
      curl(`--retry 20 --retry-connrefused --retry-delay 1 http://localhost:${port}/ 2>/dev/null`),
      ['FetchURL', { url: `http://localhost:${port}/` }],
      () => (ready.push(word), looked.promise),
    ]);
  const runs = [await begin('ONE', '127.0.0.1'), await begin('TWO', '::1')];
  await until(() => ready.length === 2);
  await expect(fetch(`http://127.0.0.1:${port}/`)).rejects.toThrow();

  const addresses = [];
  for (const { id } of runs) addresses.push((await world.cli('forward', id, `${port}`)).stdout);
  expect(addresses[0]).toBe(`http://127.0.0.1:${port}`);
  expect(await Promise.all(addresses.map(async (address) => (await fetch(address)).text()))).toEqual(['ONE', 'TWO']);
  expect((await world.cli('forward', runs[1].id, `${port}`, '--to', `${port}`)).stderr).toContain(
    'cannot be used here',
  );

  looked.resolve();
  const ended = await Promise.all(runs.map((run) => run.ended()));
  expect(ended.map(({ results }) => results.slice(1))).toEqual(
    ['ONE', 'TWO'].map((word) => [word, expect.stringContaining(word)]),
  );
  await expect(fetch(addresses[0])).rejects.toThrow();
});

test('an agent without a sandbox has nothing to forward', async () => {
  const world = await networkWorld();
  const { id } = await world.begin([world.sleep.command], { mode: 'yolo' });
  expect((await world.cli('forward', id, '3000')).stderr).toContain('has no sandbox');
});

import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { deferred } from '../../shared/domain/async.ts';
import { call } from '../support/model-server.ts';
import { writeFile } from '../support/scratch.ts';
import { until } from '../support/world.ts';
import { createClusterWorld } from './cluster-world.ts';
import { HUB } from './network.ts';

async function serveOnHub() {
  const server = createServer((_, response) => response.end('HELLO'));
  await once(server.listen(0, HUB), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `${HUB}:${server.address().port}`;
}

test("on a runner, the network is closed but for that machine's registries, asks the daemon, and can be forwarded", async () => {
  const looked = deferred();
  const steps = [];
  const world = await createClusterWorld(({ step }) => steps[step] ?? looked.promise);
  const [registry, approved, denied] = [await serveOnHub(), await serveOnHub(), await serveOnHub()];
  writeFile(`${world.runners[0].root}/user/.npmrc`, `registry=http://${registry}/\n`);
  world.write('../user/.npmrc', `registry=http://${denied}/\n`);
  const bash = (command, more) => call('Bash', { command, ...more });
  steps.push(
    ...[registry, approved, denied].map((host) => bash(`curl -sS http://${host}/`)),
    bash(`curl -sS --noproxy '*' http://${approved}/`),
    bash(`node -e 'http.createServer((q, r) => q.pipe(r)).listen(3000)'`, { run_in_background: true }),
    bash('until curl -s localhost:3000; do sleep 0.05; done'),
  );
  const { id } = await world.start('go', { mode: 'auto', type: 'coder' });
  for (const [host, verdict] of [
    [approved, 'approved'],
    [denied, 'denied'],
  ]) {
    const { requests } = await world.when(id, ({ requests }) => requests[0]?.rules[0] === `Network(${host})`);
    await world.request('decide', { id: requests[0].id, decision: { verdict } });
  }
  await until(() => world.model.requests.length > steps.length);
  expect(world.model.requests.at(-1).results.slice(0, 4)).toEqual([
    'HELLO',
    'HELLO',
    expect.stringContaining('The user denied'),
    expect.stringContaining('exit code 7'),
  ]);

  const { port } = await world.request('forward', { id, port: 3000 });
  const body = 'many bytes '.repeat(300_000);
  expect(await (await fetch(`http://127.0.0.1:${port}/`, { method: 'POST', body })).text()).toBe(body);
  looked.resolve('Done.');
  expect((await world.request('wait', { id })).hosts).toEqual({ contacted: [registry, approved], refused: [denied] });
});

test("a runner keeps no network for a later agent, which may be another run's", async () => {
  const world = await createClusterWorld(({ step }) =>
    step === 0 ? call('Bash', { command: 'readlink /proc/self/ns/net' }) : 'Done.',
  );
  const [{ copies, residents }] = world.runners;
  await world.finish('go', { mode: 'auto', type: 'coder' });
  const network = world.model.requests[1].results[0].trim();
  await until(() => copies().length === 0);
  const { stdout } = spawnSync('ls', ['-l', ...residents().map((pid) => `/proc/${pid}/fd`)], { encoding: 'utf8' });
  expect(stdout).toContain('socket:');
  expect(stdout).not.toContain(network);
});

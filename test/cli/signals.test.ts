import { once } from 'node:events';
import { expect, test } from 'vitest';
import { call, HANG } from '../support/model-server.ts';
import { createWorld, until } from '../support/world.ts';

test('Ctrl-C kills the run with its processes, and a second one forces', async () => {
  const world = await createWorld(() => call('Bash', { command: world.sleep.stubborn }));
  const run = world.cli('run', '--mode', 'yolo', 'go');
  let said = '';
  run.stderr.on('data', (chunk) => {
    said += chunk;
  });
  await until(() => world.sleep.pids().length === 4);
  // Or the grace could be over before the second.
  const { pid } = await world.json('status');
  process.kill(pid, 'SIGSTOP');
  run.kill('SIGINT');
  await until(() => said.includes('again to force'));
  run.kill('SIGINT');
  await until(() => said.includes('by force'));
  process.kill(pid, 'SIGCONT');
  expect(await run).toMatchObject({ exitCode: 130, stderr: expect.stringMatching(/by force[^]*killed \(user\)/) });
  expect(world.sleep.pids()).toEqual([]);
});

test('Ctrl-C before the id is known kills the agent all the same', async () => {
  const world = await createWorld(() => HANG);
  // The daemon cannot answer `run` before it has the key, and this command gives the key only when told to.
  const keyCommand = `touch ${world.path('asked')}; until [ -e ${world.path('go')} ]; do sleep 0.05; done; echo key`;
  world.configure(
    `[providers.p]\nbase_url = "${world.model.url}"\napi_key_command = "${keyCommand}"\n` +
      '[models.scripted]\nprovider = "p"\nmodel = "scripted"\n',
  );
  const run = world.cli('run', '--quiet', 'go');
  await until(() => world.exists('asked'));
  run.kill('SIGINT');
  await once(run.stderr, 'data');
  world.write('go', '');
  expect((await run).exitCode).toBe(130);
  expect(await world.json('ps')).toEqual([]);
});

test.each([
  ['run', 'SIGHUP', 129],
  ['run', 'SIGTERM', 143],
  ['wait', 'SIGINT', 130],
])('%s only detaches on %s', async (command, signal, exitCode) => {
  const world = await createWorld(() => HANG);
  const client = world.cli(command, command === 'run' ? 'go' : await world.detach('go'));
  await once(client.stderr, 'data');
  await until(() => world.model.requests.length);
  client.kill(signal);
  expect(await client).toMatchObject({ exitCode, stderr: expect.stringContaining('agentd wait a') });
  expect(await world.json('ps')).toHaveLength(1);
});

test('a run goes on when nobody reads its progress', async () => {
  const world = await createWorld(({ step }) => (step < 3 ? call('Glob', { pattern: `${step}*` }) : 'Done.'));
  const run = world.cli('run', 'go');
  run.stderr.destroy();
  expect(await run).toMatchObject({ exitCode: 0, stdout: 'Done.' });
});

test.each([
  ['SIGKILL', ['run', 'go']],
  ['SIGTERM', ['swarm', '--template', '{{item}}', '--items', 'notes.txt', '--concurrency', '1']],
])('--kill-on-exit ends the work with a client that gets %s', async (signal, args) => {
  const world = await createWorld(() => call('Bash', { command: world.sleep.stubborn }));
  const client = world.cli(...args, '--mode', 'yolo', '--kill-on-exit', '--events');
  await until(() => world.sleep.pids().length === 4);
  client.kill(signal);
  const { exitCode, stdout } = await client;
  if (signal === 'SIGTERM')
    expect([exitCode, JSON.parse(stdout.split('\n').at(-1))]).toMatchObject([130, { kind: 'swarm', status: 'killed' }]);
  await world.agent(({ status }) => status === 'killed');
  expect(world.sleep.pids()).toEqual([]);
});

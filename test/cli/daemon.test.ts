import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { socketPath } from '../../shared/node/home.ts';
import { HANG } from '../support/model-server.ts';
import { isAlive } from '../support/processes.ts';
import { API_KEY, createWorld, until } from '../support/world.ts';

/** Stands in for a daemon of another version, which gives every request the same answer. */
async function serveOtherVersion({ env }, answer) {
  mkdirSync(env.AGENTD_HOME);
  const server = createServer().listen(socketPath(env.AGENTD_HOME));
  new WebSocketServer({ server }).on('connection', (link) =>
    link.on('message', (data) => link.send(JSON.stringify({ jsonrpc: '2.0', id: JSON.parse(data).id, ...answer }))),
  );
  onTestFinished(() => void server.close());
  await once(server, 'listening');
}

test('status, stop and doctor start no daemon', async () => {
  const world = await createWorld(() => 'Unused.');
  expect((await world.cli('stop')).exitCode).toBe(0);
  expect(await world.json('doctor')).toContainEqual(expect.objectContaining({ name: 'daemon', status: 'ok' }));
  const { exitCode, stdout } = await world.cli('status', '--json');
  expect([exitCode, JSON.parse(stdout).running, world.residents()]).toEqual([3, false, []]);
});

test('doctor fails on a broken configuration, and names the file', async () => {
  const world = await createWorld();
  world.configure('default_model = [');
  const { exitCode, stdout } = await world.cli('doctor');
  expect([exitCode, stdout]).toEqual([1, expect.stringMatching(/^fail .*config\.toml/m)]);
});

test('start, restart and stop say what they did, and the daemon inherits no key', async () => {
  const world = await createWorld(() => 'Unused.');
  expect((await world.cli('start')).stderr).toMatch(/^Started/);
  expect((await world.cli('start')).stderr).toMatch(/already running/);
  const first = await world.json('status');
  expect(readFileSync(`/proc/${first.pid}/environ`, 'utf8')).not.toContain(API_KEY);
  expect((await world.cli('restart')).stderr).toMatch(/Stopped.*\nStarted/);
  const second = await world.json('status');
  expect([isAlive(first.pid), isAlive(second.pid)]).toEqual([false, true]);
  await world.cli('stop');
  expect(isAlive(second.pid)).toBe(false);
});

test('with --foreground the command is the daemon', async () => {
  const world = await createWorld();
  const daemon = world.cli('start', '--foreground');
  expect(await until(async () => (await world.json('status')).pid)).toBe(daemon.pid);
  daemon.kill('SIGTERM');
  expect((await daemon).exitCode).toBe(0);
});

test('a home that cannot be made is reported', async () => {
  const world = await createWorld();
  writeFileSync(world.env.AGENTD_HOME, 'a file');
  const { exitCode, stderr } = await world.cli('ps');
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining(world.env.AGENTD_HOME)]);
});

test('a daemon that dies under a run is reported, and the next command replaces it', async () => {
  const world = await createWorld(() => HANG);
  const run = world.cli('run', 'go');
  await until(() => world.model.requests.length);
  await world.crashDaemon();
  expect(await run).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('Lost the connection') });
  expect((await world.cli('ps', '-a')).stdout).toContain('failed (interrupted)');
});

test('a frozen daemon is reported, both while waiting and while connecting', async () => {
  const world = await createWorld(() => HANG);
  const run = world.cli('run', 'go');
  await until(() => world.model.requests.length);
  const { pid } = await world.json('status');
  process.kill(pid, 'SIGSTOP');
  const ends = await Promise.all([run, world.cli('ps')]);
  process.kill(pid, 'SIGCONT');
  for (const end of ends) expect(end).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('not answered') });
});

test('another package version gives a hint, and the command goes on', async () => {
  const world = await createWorld();
  await serveOtherVersion(world, { result: { version: '0.0.1', records: [], swarms: [], problems: [], next: null } });
  const { exitCode, stdout, stderr } = await world.cli('ps', '--json');
  expect([exitCode, stdout, stderr]).toEqual([0, '[]', expect.stringMatching(/0\.0\.1.*agentd restart/)]);
});

test('another protocol version is an error', async () => {
  const world = await createWorld();
  await serveOtherVersion(world, { error: { code: -32000, message: 'Too \x1b[2Jold.', data: { code: 'version' } } });
  expect(await world.cli('ps')).toMatchObject({ exitCode: 1, stderr: 'error: Too old.' });
});

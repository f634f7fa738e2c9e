import { existsSync, readdirSync, readFileSync, rmSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { logsPath, socketPath } from '../../shared/node/home.ts';
import { call, report } from '../support/model-server.ts';
import { writeFile } from '../support/scratch.ts';
import { API_KEY, createWorld, delegate, relay, until } from '../support/world.ts';

test('after a crash, simultaneous starts replace the stale socket with one daemon', async () => {
  const world = await createWorld();
  await world.cli('start');
  await world.crashDaemon();
  expect(existsSync(socketPath(world.env.AGENTD_HOME))).toBe(true);
  expect((await world.cli('status')).exitCode).toBe(3);

  const starts = await Promise.all([1, 2, 3, 4].map(() => world.cli('start')));
  const { pid } = await world.json('status');
  expect(starts.map(({ exitCode, stderr }) => `${exitCode} ${stderr}`).toSorted()).toEqual([
    `0 Started the daemon (pid ${pid}).`,
    ...Array(3).fill(`0 The daemon is already running (pid ${pid}).`),
  ]);
  await world.cli('stop');
  expect(world.residents()).toEqual([]);
});

test('a long home in any script works and is private, and its daemon ends when the socket is deleted', async () => {
  const world = await createWorld(() => 'Done.');
  const home = join(world.root, 'my 家: #1?', '长'.repeat(60), 'é%20'.repeat(30));
  world.env.AGENTD_HOME = home;
  expect(await world.run('go')).toMatchObject({ result: 'Done.', dir: expect.stringContaining(home) });
  expect([home, socketPath(home)].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);

  rmSync(socketPath(home));
  await expect.poll(world.residents).toEqual([]);
});

test('the log rolls over when it is full, and old files go', async () => {
  const world = await createWorld();
  const logs = logsPath(world.env.AGENTD_HOME);
  for (const number of [1, 2, 3, 4, 5, 6]) writeFile(join(logs, `daemon.${number}.log`), '');
  truncateSync(join(logs, 'daemon.6.log'), 10 * 2 ** 20);
  await world.cli('start');
  await until(() => !existsSync(join(logs, 'daemon.3.log')));
  await world.cli('stop');
  expect(readdirSync(logs)).toEqual([4, 5, 6, 7].map((number) => `daemon.${number}.log`));
  expect(readFileSync(join(logs, 'daemon.7.log'), 'utf8')).toContain('"msg":"stopped"');
});

test('no key and no environment reaches the disk, a log or another process', async () => {
  const world = await createWorld((request) => {
    if (request.name === 'parent') return relay(request, delegate('curious'), delegate('refused'));
    if (request.name === 'refused') return { status: 401, body: { error: { message: `Wrong key: ${API_KEY}` } } };
    return request.step === 0
      ? call('Bash', { command: 'echo "key=$OPENAI_API_KEY length=${#PRIVATE}"' })
      : report('Done.');
  });
  Object.assign(world.env, { PRIVATE: 'macadamia', AGENTD_LOG_LEVEL: 'trace' });
  const { result } = await world.run('<<parent>>');
  expect(result).toContain('Wrong key');
  expect(world.model.from('curious')[1].last).toContain('key= length=9');
  expect(world.model.requests[0].headers.authorization).toBe(`Bearer ${API_KEY}`);

  const processFiles = world.residents().flatMap((pid) => [`/proc/${pid}/environ`, `/proc/${pid}/cmdline`]);
  const ofProcesses = processFiles.map((path) => readFileSync(path, 'utf8')).join();
  await world.cli('stop');
  const onDisk = readdirSync(world.env.AGENTD_HOME, { recursive: true, withFileTypes: true })
    .flatMap((entry) => (entry.isFile() ? readFileSync(join(entry.parentPath, entry.name), 'utf8') : []))
    .join();
  expect(onDisk).toMatch(/turn started/);
  expect(onDisk).toMatch(/Wrong key/);
  for (const secret of [API_KEY, 'macadamia']) expect(`${ofProcesses}${onDisk}`.includes(secret), secret).toBe(false);
});

// A connected world with a Redis of its own, and runners that share neither its network nor its home.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { killAll, pidsWithVariable } from '../support/processes.ts';
import { scratchFolder, writeFile } from '../support/scratch.ts';
import { freePort } from '../support/serve.ts';
import { until } from '../support/world.ts';
import { createMachine, HUB, openHub } from './network.ts';

export const TOKEN = 'a-token-for-these-tests-only';

async function startRedis(port) {
  const args = ['--bind', HUB, '--port', `${port}`, '--save', '', '--protected-mode', 'no'];
  const server = execa('redis-server', args, { cwd: scratchFolder(), reject: false });
  const stop = () => (server.kill('SIGKILL'), server);
  onTestFinished(() => stop().then(() => {}));
  let said = '';
  server.stdout?.on('data', (text) => (said += text));
  const failure = await Promise.race([server, until(() => said.includes('Ready to accept')).then(() => null)]);
  if (failure) throw new Error(`These tests need redis-server on the PATH: ${failure.message}`);
  return stop;
}

/** `runners` are the names of those to start at once, and `cluster` is the rest of that table. */
export async function createClusterWorld(script, options = {}) {
  const { config = '', alter, runners = ['one'], concurrency = 8, cluster = 'allow_plaintext = true' } = options;
  openHub();
  const [redisPort, port] = [await freePort(HUB), await freePort(HUB)];
  const url = `redis://${HUB}:${redisPort}`;
  let stopRedis = await startRedis(redisPort);
  const table = `[cluster]\nredis = "${url}"\nlisten = "${HUB}:${port}"\n${cluster}`;
  const world = await createConnectedWorld(script, { alter, config: `${config}\n${table}` });
  world.env.AGENTD_CLUSTER_TOKEN = TOKEN;
  const caller = { cwd: world.cwd, env: world.env };
  const listRunners = async () => (await world.request('runners', { caller })).runners;

  async function startRunner(name, more = {}, homeName = 'home') {
    const root = scratchFolder();
    const home = join(root, homeName);
    const env = { PATH: process.env.PATH, HOME: join(root, 'user'), AGENTD_HOME: home, AGENTD_CLUSTER_TOKEN: TOKEN };
    writeFile(join(env.HOME, '.gitconfig'), '[user]\nname = Runner\nemail = runner@example.invalid\n');
    const { enter, cut, mend } = await createMachine();
    const [program, ...args] = [...enter, process.execPath, world.bin, 'runner', '--redis', url, '--name', name];
    const child = execa(program, [...args, '--concurrency', `${concurrency}`], {
      env: { ...env, MACHINE: name, ...more },
      extendEnv: false,
      cwd: root,
      reject: false,
    });
    const residents = () => pidsWithVariable(`AGENTD_HOME=${home}`);
    onTestFinished(() => killAll(residents()));
    await until(async () => (await listRunners()).some((runner) => runner.name === name));
    const folder = join(home, 'runners', name, 'copies');
    const copies = () => (existsSync(folder) ? readdirSync(folder) : []);
    return { child, root, cut, mend, residents, copies };
  }

  const remote = (more) => ({ isolation: 'remote', ...more });
  return {
    ...world,
    caller,
    port,
    redisUrl: url,
    listRunners,
    startRunner,
    runners: await Promise.all(runners.map((name) => startRunner(name))),
    start: (prompt, more) => world.start(prompt, remote(more)),
    finish: (prompt, more) => world.finish(prompt, remote(more)),
    /** Waits for its record to match. */
    when: (id, matches) => until(() => world.request('show', { id }).then((record) => matches(record) && record)),
    stopRedis: () => stopRedis(),
    startRedis: async () => void (stopRedis = await startRedis(redisPort)),
  };
}

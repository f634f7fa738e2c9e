// What a runner adds. Redis and the runner are on this machine, so a network's delay is in no figure.
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Isolation } from '../../shared/domain/record.ts';
import { ENTRIES, packagePath } from '../../shared/node/package.ts';
import { type Daemon, withDaemon } from '../products/agentd.ts';
import { runner } from '../products/product.ts';
import { cpuSeconds, median, percentile, repeat, rss, timed, until, upTo } from '../support/meters.ts';
import { ANSWER, type Script } from '../support/model.ts';
import { own, type Row } from '../support/report.ts';
import { onStage, type Stage } from '../support/stage.ts';
import { check, gapsIn, type Scenario } from './compare.ts';

const TOKEN = { AGENTD_CLUSTER_TOKEN: 'a-token-for-the-benchmark-only' };
const LAUNCHES = 9;
const STEPS = 20;
const STREAMING = 100;
const TOKENS_PER_SECOND = 50;
const PROBES = 200;
const PROBE_EVERY_MS = 50;

const script: Script = ({ name, step }) => {
  if (name.startsWith('stream')) return { tokensPerSecond: TOKENS_PER_SECOND };
  if (name.startsWith('launch') || step === STEPS) return ANSWER;
  const path = `${step}.txt`;
  return [name.startsWith('Read') ? ['Read', { path }] : ['Edit', { path, ...EDIT }]];
};
const EDIT = { old_string: 'holds', new_string: 'held', replace_all: true };

export const cluster: Scenario = async () => {
  if (spawnSync('redis-server', ['--version']).error) {
    console.error('The cluster is not measured, since redis-server is not on the PATH.');
    return [];
  }
  return onStage(script, (stage) =>
    withRunner(stage, async (daemon) => [
      ...(await costs(stage, daemon, 'process')),
      ...(await costs(stage, daemon, 'remote')),
      ...(await streaming(stage, daemon)),
    ]),
  );
};

/** Both work in a worktree, which a remote agent always has. */
async function costs({ model }: Stage, { client, caller }: Daemon, isolation: Isolation): Promise<Row[]> {
  async function finish(kind: string) {
    const name = `${kind} ${isolation}`;
    const options = { mode: 'yolo' as const, isolation, worktree: true };
    const start = performance.now();
    const { id } = await client.request('run', { caller, prompt: `<<${name}>>`, options });
    const { status, changedFiles } = await client.request('wait', { id });
    check(status === 'completed' && changedFiles?.length === (kind === 'Edit' ? STEPS : 0), 'agentd', `do ${name}`);
    return { ms: performance.now() - start, gaps: gapsIn(model.from(name)) };
  }
  // The first fills the runner's cache.
  const launches = await repeat(LAUNCHES + 1, async (round) => (await finish(`launch${round}`)).ms);
  return [
    own(`A one-step agent from start to end, ${isolation}`, median(launches.slice(1)), 'ms'),
    own(`One \`Read\` step, ${isolation}`, median((await finish('Read')).gaps), 'ms'),
    own(`One \`Edit\` step, ${isolation}`, median((await finish('Edit')).gaps), 'ms'),
  ];
}

async function streaming({ model }: Stage, { pid, client, caller }: Daemon): Promise<Row[]> {
  const items = upTo(STREAMING).map((index) => `stream${index}`);
  const open = () => model.requests.filter(({ name, closedAt }) => name.startsWith('stream') && !closedAt).length;
  const memoryBefore = rss(pid);
  await client.request('swarm', { caller, template: '<<{{item}}>>', items, options: { isolation: 'remote' } });
  await until(() => open() === STREAMING, 600);
  const [start, cpuBefore] = [performance.now(), cpuSeconds(pid, 'own')];
  const answers = await repeat(PROBES, () =>
    sleep(PROBE_EVERY_MS).then(() => timed(() => client.request('status', {}))),
  );
  const cores = (cpuSeconds(pid, 'own') - cpuBefore) / ((performance.now() - start) / 1000);
  check(open() === STREAMING, 'agentd', 'keep every stream open');
  return [
    own(`${STREAMING} remote agents at ${TOKENS_PER_SECOND} tokens/s: the daemon's CPU`, cores * 100, '%'),
    own("The same: the daemon's growth", rss(pid) - memoryBefore, 'MiB'),
    own('The same: `status`, 99th percentile', percentile(answers, 0.99), 'ms'),
  ];
}

async function withRunner<T>(stage: Stage, use: (daemon: Daemon) => Promise<T>): Promise<T> {
  const [redisPort, port] = [await freePort(), await freePort()];
  const url = `redis://127.0.0.1:${redisPort}`;
  const start = runner(stage, { ...TOKEN, AGENTD_HOME: `${stage.home}/runner` })({ reject: false });
  const flags = ['--redis', url, '--name', 'bench', '--concurrency', `${STREAMING}`];
  const helpers = [
    start(process.execPath, [packagePath(ENTRIES.cli[1]), 'runner', ...flags]),
    start('redis-server', ['--bind', '127.0.0.1', '--port', `${redisPort}`, '--save', '']),
  ];
  try {
    return await withDaemon(stage, `[cluster]\nredis = "${url}"\nlisten = "127.0.0.1:${port}"`, (daemon) =>
      use({ ...daemon, caller: { ...daemon.caller, env: { ...daemon.caller.env, ...TOKEN } } }),
    );
  } finally {
    for (const helper of helpers) {
      helper.kill();
      await helper;
    }
  }
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

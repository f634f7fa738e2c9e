// The entry of `agentd runner`.
import { spawnSync } from 'node:child_process';
import { mkdirSync, realpathSync } from 'node:fs';
import { availableParallelism, homedir, hostname } from 'node:os';
import { join } from 'node:path';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { homeOf, runnersPath } from '../../../shared/node/home.ts';
import { trustedEnv, trustedProgram } from '../../../shared/node/trusted-programs.ts';
import { makeWorkFolder, workFolder } from '../../../shared/node/work-folders.ts';
import { clusterTokenOf } from '../../config/cluster.ts';
import { withoutSecrets } from '../../config/models.ts';
import { isRedisAddress } from '../../config/values.ts';
import { Store } from '../../machine/checkpoints/store.ts';
import { ProcessHost } from '../../machine/hosts/process-host.ts';
import { startJanitor } from '../../machine/janitor.ts';
import { lockHome, sweepAfter } from '../../machine/lock.ts';
import { createLocalMeter } from '../../machine/resources.ts';
import { Secrets } from '../../machine/secrets/secrets.ts';
import { RUNNER_NAME } from '../link.ts';
import { QueueConsumer } from './consumer.ts';
import { clearCopies } from './copy.ts';
import type { Machine } from './machine.ts';

const WARM_WORKERS = 2;

interface Flags {
  redis: string;
  name?: string;
  concurrency?: number;
}

export default async function runner(flags: Flags): Promise<void> {
  const { redis, name = hostname(), concurrency = availableParallelism() } = flags;
  if (!isRedisAddress(redis)) {
    throw new AgentdError(
      'usage',
      '--redis takes an address such as redis://127.0.0.1:6379, or rediss:// for TLS, with signs in a password percent-encoded.',
    );
  }
  if (!RUNNER_NAME.test(name)) {
    throw new AgentdError('usage', '--name takes up to 64 letters, digits, dots, dashes and underscores.');
  }
  const token = clusterTokenOf(process.env);
  // Without git, the runner would take agents only to fail them.
  if (spawnSync(trustedProgram('git', process.env), ['--version'], { env: trustedEnv(process.env) }).status !== 0) {
    throw new AgentdError('unavailable', 'A runner needs git on its PATH. Install it, and start the runner again.');
  }
  const env = process.env as Record<string, string>;
  const home = homeOf(process.env);
  const folder = runnersPath(home, name);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const lock = lockHome(folder);
  if (!lock)
    throw new AgentdError('conflict', `A runner named ${name} already runs here. Give this one another --name.`);

  const copies = workFolder(home, 'runners');
  makeWorkFolder(copies);

  const { markVariable } = lock.holder;
  const janitor = startJanitor(home, lock.holder);
  const host = new ProcessHost({ AGENTD_HOME: home, [markVariable]: 'worker' });
  const turns: Machine['turns'] = new Map();
  // The address of Redis may hold a password.
  const withRedis = Object.keys(env).filter((variable) => env[variable]?.trim() === redis);
  const newSecrets = () => new Secrets(env, withoutSecrets(env, withRedis), homedir());
  const machine: Machine = {
    name,
    token,
    home,
    folder: realpathSync(folder),
    workFolder: join(copies, name),
    env: newSecrets().commandEnv,
    newSecrets,
    markVariable,
    store: new Store(realpathSync(folder)),
    host,
    turns,
    measure: createLocalMeter(turns),
    log: (text) => console.error(`${new Date().toISOString()} ${text}`),
  };
  // One agent's fault must not end the others.
  process.on('unhandledRejection', (error) => machine.log(`Unexpected: ${String(error)}`));
  await Promise.all(lock.predecessors.map(sweepAfter));
  lock.forgetPredecessors();
  await clearCopies(machine);
  host.warm = Math.min(WARM_WORKERS, concurrency - 1);

  const consumer = new QueueConsumer(machine, redis, concurrency);
  await new Promise<void>((resolve) => {
    for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => void consumer.stop().then(resolve));
  });
  await host.close();
  await janitor.dismiss();
  machine.log('Stopped.');
  // BullMQ goes on trying to reach a Redis that is down.
  process.exit(0);
}

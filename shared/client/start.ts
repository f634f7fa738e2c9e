import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { AgentdError } from '../domain/errors.ts';
import { logsPath } from '../node/home.ts';
import { nodeArguments } from '../node/package.ts';
import { type Connection, openConnection } from './connection.ts';

const START_TIMEOUT_MS = 30_000;
const POLL_MS = 20;
/** A daemon that holds the home and does not listen after this many polls was probably stopping. */
const POLLS_A_LAUNCH = 25;

/** The daemon outlives this client and serves others, so it gets no keys and no project's settings. */
const INHERITED = /^(HOME|PATH|LANG|LC_\w+|TMPDIR|TZ|NODE_EXTRA_CA_CERTS|AGENTD_LOG_LEVEL)$/;

type Report = { type: 'ready' } | { type: 'taken' } | { type: 'failed'; message: string };

/** Starts a daemon and connects to it, or to the one that another client started at the same moment. */
export async function startDaemon(
  home: string,
  env: NodeJS.ProcessEnv,
): Promise<{ connection: Connection; wasRunning: boolean }> {
  const deadline = performance.now() + START_TIMEOUT_MS;
  while (performance.now() < deadline) {
    const report = await launch(home, env);
    if (report.type === 'failed') throw new AgentdError('unavailable', report.message);
    for (let polls = 0; polls < POLLS_A_LAUNCH; polls++) {
      const connection = await openConnection(home);
      if (connection) return { connection, wasRunning: report.type === 'taken' };
      await sleep(POLL_MS);
    }
  }
  throw new AgentdError('unavailable', `A daemon holds ${home} but does not listen. See its log in ${logsPath(home)}.`);
}

async function launch(home: string, env: NodeJS.ProcessEnv): Promise<Report> {
  const inherited = Object.entries(env).filter(([name]) => INHERITED.test(name));
  const daemon = spawn(process.execPath, nodeArguments('daemon'), {
    cwd: '/',
    env: { ...Object.fromEntries(inherited), AGENTD_HOME: home },
    detached: true,
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  const report = await new Promise<Report>((resolve) => {
    const fail = (cause: string) =>
      resolve({ type: 'failed', message: `The daemon ${cause}. "agentd start --foreground" shows why.` });
    daemon.once('message', (message) => resolve(message as Report));
    daemon.once('error', (error) => fail(`could not be started (${error.message})`));
    // Unlike its exit, this never overtakes its message.
    daemon.once('disconnect', () => setImmediate(fail, 'ended while starting'));
    setTimeout(fail, START_TIMEOUT_MS, `was not ready after ${START_TIMEOUT_MS / 1000} seconds`).unref();
  });
  if (daemon.connected) daemon.disconnect();
  daemon.unref();
  return report;
}

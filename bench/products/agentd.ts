import { copyFileSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Client, connectIfRunning } from '../../shared/client/connect.ts';
import { ENTRIES, packagePath } from '../../shared/node/package.ts';
import type { Caller } from '../../shared/protocol/api.ts';
import { until } from '../support/meters.ts';
import type { Stage } from '../support/stage.ts';
import { COMMON_CALLS, type Product, runner } from './product.ts';

/** A copy of Node, since sharing its pages with this process would flatter agentd's PSS. */
const NODE = join(mkdtempSync(join(tmpdir(), 'agentd-bench-')), 'node');
copyFileSync(process.execPath, NODE);
process.on('exit', () => rmSync(join(NODE, '..'), { recursive: true }));

export interface Daemon {
  pid: number;
  client: Client;
  caller: Caller;
  cli: Command;
}

type Command = (...args: string[]) => Promise<{ stdout: string }> & { kill(): boolean };

const envOf = ({ home, model }: Stage) => ({
  AGENTD_HOME: homeIn(home),
  OPENAI_BASE_URL: model.url,
  AGENTD_MODEL: 'scripted',
});

export const homeIn = (userHome: string): string => join(userHome, '.agentd');

export const commandOn =
  (stage: Stage, env: Record<string, string> = {}): Command =>
  (...args) =>
    runner(stage, { ...envOf(stage), ...env })(NODE, [packagePath(ENTRIES.cli[1]), ...args]);

/** The daemon is a child of this process, so that its CPU time and its workers' are counted here when it ends. */
export async function withDaemon<T>(stage: Stage, config: string, use: (daemon: Daemon) => Promise<T>): Promise<T> {
  stage.write('.agentd/config.toml', config);
  const cli = commandOn(stage);
  const serving = cli('start', '--foreground');
  // Its failure shows in whatever was asking it.
  serving.catch(() => {});
  let client: Client | null = null;
  try {
    await until(() => existsSync(join(homeIn(stage.home), 'agentd.sock')));
    client = await connectIfRunning(homeIn(stage.home));
    if (!client) throw new Error('The daemon did not start.');
    const caller = { cwd: stage.cwd, env: { PATH: process.env.PATH ?? '', HOME: stage.home, ...envOf(stage) } };
    return await use({ pid: client.daemon.pid, client, caller, cli });
  } finally {
    client?.close();
    serving.kill();
    await serving;
  }
}

export const agentd = (name = 'agentd', flags: string[] = [], config = ''): Product => ({
  name,
  ...COMMON_CALLS,
  session: (stage, use) => withDaemon(stage, config, ({ cli }) => use((prompt) => cli('run', ...flags, prompt))),
});

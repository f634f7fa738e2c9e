import type { Client } from '../shared/client/connect.ts';
import { Store } from '../shared/client/store.ts';
import { formatDuration } from '../shared/domain/duration.ts';
import { homeOf } from '../shared/node/home.ts';
import { VERSION } from '../shared/node/package.ts';
import type { DaemonStatus, Method, Params, Results } from '../shared/protocol/api.ts';
import { counted, formatCost } from '../shared/view/numbers.ts';
import { warn } from './terminal/output.ts';

/** Loaded on first use, since `--help` and completions should not pay for the WebSocket client. */
const loadClient = () => import('../shared/client/connect.ts');

/** Calls `use` with a connection to the daemon, which is started if need be. */
export async function withDaemon<T>(use: (client: Client) => T | Promise<T>): Promise<T> {
  const client = await (await loadClient()).connect(process.env);
  try {
    warnIfOutdated(client.daemon);
    return await use(client);
  } finally {
    client.close();
  }
}

/** For a command that is one request. */
export const callDaemon = <M extends Method>(method: M, params: Params<M>): Promise<Results[M]> =>
  withDaemon((client) => client.request(method, params as never) as Promise<Results[M]>);

export function warnIfOutdated({ version, needsRestart }: DaemonStatus): void {
  if (version !== VERSION) warn(`The daemon is version ${version} and this is ${VERSION}: run "agentd restart".`);
  else if (needsRestart) warn('The daemon is of an earlier build: run "agentd restart".');
}

/** Starts the daemon if need be, but only this once, since an open view must not undo `agentd stop`. */
export async function openStore(env: NodeJS.ProcessEnv): Promise<Store> {
  const { connect, connectIfRunning } = await loadClient();
  return new Store(await connect(env), () => connectIfRunning(homeOf(env)));
}

/** Null when no daemon runs. It starts none. */
export const runningDaemon = async (): Promise<DaemonStatus | null> =>
  (await loadClient()).daemonStatus(homeOf(process.env));

export function describeDaemon({ pid, version, home, startedAt, agents, spentToday }: DaemonStatus): string {
  const uptime = formatDuration(Date.now() - Date.parse(startedAt));
  const spent = spentToday ? `, ${formatCost(spentToday)} spent today` : '';
  return `running in ${home}: pid ${pid}, version ${version}, up ${uptime}, ${counted(agents, 'agent')} at work${spent}`;
}

import { type Client, connect, connectIfRunning } from '../shared/client/connect.ts';
import { Store } from '../shared/client/store.ts';
import { homeOf } from '../shared/node/home.ts';
import { VERSION } from '../shared/node/package.ts';
import type { DaemonStatus, Method, Params, Results } from '../shared/protocol/api.ts';
import { warn } from './terminal/output.ts';

/** Lends `use` a connection to the daemon, which is started if need be. */
export async function withDaemon<T>(use: (client: Client) => T | Promise<T>): Promise<T> {
  const client = await connect(process.env);
  try {
    warnIfOutdated(client.daemon);
    return await use(client);
  } finally {
    client.close();
  }
}

/** For a command that is one request. */
export const ask = <M extends Method>(method: M, params: Params<M>): Promise<Results[M]> =>
  withDaemon((client) => client.request(method, params as never) as Promise<Results[M]>);

export function warnIfOutdated({ version }: DaemonStatus): void {
  if (version !== VERSION) warn(`The daemon is version ${version} and this is ${VERSION}: run "agentd restart".`);
}

/** Starts the daemon if need be, but only this once, since an open view must not undo `agentd stop`. */
export const openStore = async (env: NodeJS.ProcessEnv): Promise<Store> =>
  new Store(await connect(env), () => connectIfRunning(homeOf(env)));

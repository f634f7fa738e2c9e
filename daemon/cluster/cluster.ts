// The daemon's side of the cluster, which is loaded when it is first needed.
import type { Logger } from 'pino';
import type { Runner } from '../../shared/protocol/api.ts';
import type { ClusterSettings } from '../config/cluster.ts';
import type { Worker } from '../machine/hosts/host.ts';
import type { Turn } from '../runtime/turn.ts';
import { Dispatcher } from './dispatcher.ts';
import { listenForRunners } from './listener.ts';
import { RemoteWorker } from './remote-worker.ts';

export interface Cluster {
  acquire(turn: Turn): Promise<Worker>;
  runners(): Promise<Runner[]>;
  close(): Promise<void>;
}

export async function openCluster(settings: ClusterSettings, log: Logger): Promise<Cluster> {
  const listener = await listenForRunners(settings, (id) => dispatcher.admit(id));
  const dispatcher: Dispatcher = new Dispatcher(settings, log);
  log.info({ url: listener.url }, 'listening for runners');
  return {
    acquire: (turn) => RemoteWorker.start(turn, () => dispatcher.place(turn, listener.url)),
    runners: () => dispatcher.runners(),
    close() {
      listener.close();
      return dispatcher.close();
    },
  };
}

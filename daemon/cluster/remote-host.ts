import type { Logger } from 'pino';
import { AgentdError } from '../../shared/domain/errors.ts';
import type { Runner } from '../../shared/protocol/api.ts';
import { clusterSettingsOf } from '../config/cluster.ts';
import type { Config } from '../config/schema.ts';
import type { Host, Worker } from '../machine/hosts/host.ts';
import type { Turn } from '../runtime/turn.ts';
import type { Cluster } from './cluster.ts';

/** Workers on other machines. Until one is asked for, nothing of the cluster is loaded and nothing listens. */
export class RemoteHost implements Host<Turn> {
  readonly #log: Logger;
  #open: { key: string; cluster: Promise<Cluster> } | undefined;

  constructor(log: Logger) {
    this.#log = log;
  }

  async acquire(_signal: AbortSignal, turn: Turn): Promise<Worker> {
    return (await this.#clusterFor(turn.run.config, turn.run.env)).acquire(turn);
  }

  async runners(config: Config, env: NodeJS.ProcessEnv): Promise<Runner[]> {
    return (await this.#clusterFor(config, env)).runners();
  }

  async close(): Promise<void> {
    await (await this.#open?.cluster)?.close();
  }

  async #clusterFor(config: Config, env: NodeJS.ProcessEnv): Promise<Cluster> {
    const settings = clusterSettingsOf(config, env);
    const key = JSON.stringify(settings);
    this.#open ??= {
      key,
      cluster: import('./cluster.ts').then(({ openCluster }) => openCluster(settings, this.#log)),
    };
    if (this.#open.key !== key) {
      throw new AgentdError(
        'conflict',
        'The daemon serves runners with another token or other [cluster] settings. Use those, or run `agentd restart`.',
      );
    }
    return this.#open.cluster.catch((error: unknown) => {
      this.#open = undefined;
      throw error;
    });
  }
}

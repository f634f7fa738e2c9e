import type { Logger } from 'pino';
import { AgentdError } from '../../shared/domain/errors.ts';
import type { Runner } from '../../shared/protocol/api.ts';
import { clusterSettingsOf } from '../config/cluster.ts';
import type { Config } from '../config/schema.ts';
import type { Host, Worker } from '../machine/hosts/host.ts';
import type { Turn } from '../runtime/turn.ts';
import type { Dispatcher } from './dispatcher.ts';

/** Workers on other machines. Until one is asked for, nothing of the cluster is loaded and nothing listens. */
export class RemoteHost implements Host<Turn> {
  readonly #log: Logger;
  #open: { key: string; dispatcher: Promise<Dispatcher> } | undefined;

  constructor(log: Logger) {
    this.#log = log;
  }

  async acquire(_signal: AbortSignal, turn: Turn): Promise<Worker> {
    const { RemoteWorker } = await import('./remote-worker.ts');
    const dispatcher = await this.#dispatcherFor(turn.run.config, turn.run.env);
    return RemoteWorker.start(turn, dispatcher);
  }

  async runners(config: Config, env: NodeJS.ProcessEnv): Promise<Runner[]> {
    return (await this.#dispatcherFor(config, env)).runners();
  }

  async close(): Promise<void> {
    await (await this.#open?.dispatcher)?.close();
  }

  async #dispatcherFor(config: Config, env: NodeJS.ProcessEnv): Promise<Dispatcher> {
    const settings = clusterSettingsOf(config, env);
    const key = JSON.stringify(settings);
    this.#open ??= {
      key,
      dispatcher: import('./dispatcher.ts').then(({ Dispatcher }) => Dispatcher.open(settings, this.#log)),
    };
    if (this.#open.key !== key) {
      throw new AgentdError(
        'conflict',
        'The daemon serves runners with another token or other [cluster] settings. Use those, or run `agentd restart`.',
      );
    }
    return this.#open.dispatcher.catch((error: unknown) => {
      this.#open = undefined;
      throw error;
    });
  }
}

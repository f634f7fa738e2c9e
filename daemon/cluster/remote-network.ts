import type { Duplex } from 'node:stream';
import type { Destination } from '../../shared/domain/destination.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import type { Handlers, Peer } from '../../shared/protocol/peer.ts';
import type { Gate, Network } from '../machine/network/network.ts';
import type { NetworkToDaemon, RunnerLink } from './link.ts';
import { Tunnels } from './tunnels.ts';

const closed = () => Promise.reject(new AgentdError('refused', 'The network is closed.'));

/** An agent's network on whichever runner has it. The runner makes the connections, and the daemon decides on them. */
export class RemoteNetwork implements Network {
  gate: Gate = { admit: closed, portsOf: closed };
  readonly handlers: Handlers<NetworkToDaemon>;
  readonly #runner: () => Peer<RunnerLink>;
  readonly #tunnels: Tunnels;
  #opened = 0;

  constructor(runner: () => Peer<RunnerLink>) {
    this.#runner = runner;
    this.#tunnels = new Tunnels(runner);
    this.handlers = {
      ...this.#tunnels.handlers,
      admit: (destination) => this.gate.admit(destination),
      portsOf: ({ host }) => this.gate.portsOf(host),
    };
  }

  // A lost runner has no hosts, and the call is then ended by the handover.
  registries = (): Promise<Destination[]> =>
    this.#runner()
      .request('registries', {})
      .catch(() => []);
  resolve = (host: string): Promise<string[]> =>
    this.#runner()
      .request('resolve', { host })
      .catch(() => []);
  refresh = (): void => this.#runner().notify('refreshNetwork', {});

  async connect(port: number): Promise<Duplex | undefined> {
    const id = ++this.#opened;
    const tunnel = this.#tunnels.open(id);
    if (
      await this.#runner()
        .request('connect', { id, port })
        .catch(() => false)
    )
      return tunnel;
    tunnel.destroy();
    return undefined;
  }

  /** When the link with a runner has closed. */
  disconnect = (): void => this.#tunnels.closeAll();
}

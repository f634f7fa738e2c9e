import type { Handlers, Peer } from '../../../shared/protocol/peer.ts';
import { LocalNetwork } from '../../machine/network/local-network.ts';
import { splice } from '../../machine/network/splice.ts';
import type { NetworkToRunner, RunnerToDaemon } from '../link.ts';
import { Tunnels } from '../tunnels.ts';
import type { Machine } from './machine.ts';

/** A hosted agent's network, with this machine's registries and proxy. The daemon decides on each connection. */
export class HostedNetwork {
  readonly handlers: Handlers<NetworkToRunner>;
  readonly #network: LocalNetwork;
  readonly #tunnels: Tunnels;

  constructor({ home, markVariable, env }: Machine, daemon: () => Peer<RunnerToDaemon>) {
    // One agent's end must not cut short the look at the package managers, which all share.
    const user = { env: process.env as typeof env, home, markVariable, closing: new AbortController().signal };
    const network = new LocalNetwork(user, {
      admit: (destination) => daemon().request('admit', destination),
      portsOf: (host) => daemon().request('portsOf', { host }),
    });
    const tunnels = new Tunnels(daemon);
    this.#network = network;
    this.#tunnels = tunnels;
    this.handlers = {
      ...tunnels.handlers,
      registries: () => network.registries(),
      resolve: ({ host }) => network.resolve(host),
      refreshNetwork: () => network.refresh(),
      async connect({ id, port }) {
        const socket = await network.connect(port);
        if (socket) splice(socket, tunnels.open(id));
        return socket !== undefined;
      },
    };
  }

  enter = () => this.#network.enter(true);

  close(): Promise<void> {
    this.#tunnels.closeAll();
    return this.#network.close();
  }
}

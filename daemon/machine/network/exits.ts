// What agentd listens on inside an agent's network. Every connection to one of these goes to the proxy, and so past the gate.
import type { Socket as UdpSocket } from 'node:dgram';
import type { AddressInfo, Server, Socket } from 'node:net';
import { serializer } from '../../../shared/domain/async.ts';
import type { Destination } from '../../../shared/domain/destination.ts';
import { type Listener, loopbackListeners } from './host-servers.ts';
import { serveNames } from './name-server.ts';
import type { Namespace } from './namespace.ts';
import type { Gate } from './network.ts';
import type { Proxy } from './proxy.ts';

const MAX_CONNECTIONS = 1024;
const MAX_STAND_INS = 1024;

/** Listens in place of a server outside, for programs that use no proxy. */
interface StandIn extends Listener {
  destination: Destination;
}

interface Agent {
  proxy: Proxy;
  gate: Gate;
}

const keyOf = ({ host, port }: Listener): string => `${host} ${port}`;

export class Exits {
  proxyPort = 0;
  readonly #namespace: Namespace;
  /** Whose connections these are. */
  #agent: Agent;
  readonly #inOrder = serializer();
  /** There is no server where one of the agent's own had the address first. */
  readonly #standIns = new Map<string, { server?: Server; isForLoopback: boolean }>();
  readonly #others: (Server | UdpSocket)[] = [];
  readonly #clients = new Set<Socket>();

  constructor(namespace: Namespace, agent: Agent) {
    this.#namespace = namespace;
    this.#agent = agent;
  }

  async open(): Promise<void> {
    const listeners = await loopbackListeners(true);
    // All at once, so that one helper makes them. With no resolv.conf, programs ask a name server on loopback.
    const [, names, server] = await Promise.all([
      this.#mirror(listeners),
      this.#namespace.bindUdp({ host: '127.0.0.1', port: 53 }),
      this.#namespace.listen({ host: '127.0.0.1', port: 0 }),
    ]);
    this.#others.push(...[names ?? [], server ?? []].flat());
    if (!server) throw new Error('its proxy could not listen');
    this.#serve(server, (client) => this.#agent.proxy.serve(client));
    this.proxyPort = (server.address() as AddressInfo).port;
    if (!names) return;
    serveNames(names, async (name, host) => {
      const ports = await this.#agent.gate.portsOf(name);
      await this.#inOrder(() => this.#add(ports.map((port) => ({ host, port, destination: { host: name, port } }))));
    });
  }

  /** For another agent, if nothing has ever connected. */
  async handTo(agent: Agent): Promise<void> {
    this.#agent = agent;
    for (const [key, { server }] of this.#standIns) if (!server) this.#standIns.delete(key);
    await this.#inOrder(async () => this.#mirror(await loopbackListeners(true)));
  }

  countSockets(): Promise<number> {
    return this.#inOrder(
      () => this.#others.length + [...this.#standIns.values()].filter(({ server }) => server).length,
    );
  }

  refresh(): Promise<void> {
    return this.#inOrder(async () => this.#mirror(await loopbackListeners(false)));
  }

  isStandIn(address: Listener): boolean {
    return this.#standIns.get(keyOf(address))?.server !== undefined;
  }

  /** Call it once the namespace is closed, and so makes no more sockets. */
  close(): Promise<void> {
    return this.#inOrder(() => {
      for (const socket of [...this.#others, ...[...this.#standIns.values()].map(({ server }) => server)])
        socket?.close();
      for (const client of this.#clients) client.destroy();
    });
  }

  /** Brings the stand-ins on loopback in line with the machine's own servers. */
  #mirror(listeners: Listener[]): Promise<void> {
    const kept = new Set(listeners.map(keyOf));
    for (const [key, { server, isForLoopback }] of this.#standIns)
      if (isForLoopback && !kept.has(key) && this.#standIns.delete(key)) server?.close();
    const destinationOf = ({ host, port }: Listener) => ({ host: host === '::1' ? 'localhost' : host, port });
    return this.#add(
      listeners.map((listener) => ({ ...listener, destination: destinationOf(listener) })),
      true,
    );
  }

  async #add(standIns: StandIn[], isForLoopback = false): Promise<void> {
    const adding = standIns.map(async ({ destination, ...address }) => {
      if (this.#standIns.has(keyOf(address)) || this.#standIns.size >= MAX_STAND_INS) return;
      const entry: { server?: Server; isForLoopback: boolean } = { isForLoopback };
      this.#standIns.set(keyOf(address), entry);
      entry.server = await this.#namespace.listen(address);
      if (entry.server)
        this.#serve(entry.server, (client) => this.#agent.proxy.carry(client, destination).catch(() => reset(client)));
    });
    await Promise.all(adding);
  }

  #serve(server: Server, take: (client: Socket) => unknown): void {
    server
      .on('error', () => {})
      .on('connection', (client) => {
        client.on('error', () => {}).on('close', () => this.#clients.delete(client));
        if (this.#clients.add(client).size > MAX_CONNECTIONS) reset(client);
        else take(client.setNoDelay());
      });
  }
}

/** A plain close would look like an empty answer. */
const reset = (client: Socket) => client.destroyed || client.resetAndDestroy();

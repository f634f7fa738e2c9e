import type { Socket } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import { serializer } from '../../../shared/domain/async.ts';
import { canonicalHost, type Destination } from '../../../shared/domain/destination.ts';
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import { addressesOf } from '../../../shared/node/addresses.ts';
import { proxyIn } from '../../../shared/node/proxy.ts';
import type { Grant } from '../../../shared/protocol/link.ts';
import { findBubblewrap } from '../sandbox/bubblewrap.ts';
import type { Route } from './dial.ts';
import { Exits } from './exits.ts';
import { Namespace } from './namespace.ts';
import type { Gate, Network } from './network.ts';
import { downloadsOf, type User } from './package-managers.ts';
import { Proxy } from './proxy.ts';
import { isExempt, proxyVariables } from './proxy-variables.ts';
import { type Built, giveUp, takeSpare } from './spares.ts';

type Entry = NonNullable<Grant['network']>;

/** The network of one agent's sandboxed commands on this machine. It gets one when the first of them runs. */
export class LocalNetwork implements Network {
  readonly #user: User;
  readonly #gate: Gate;
  readonly #run: object | undefined;
  readonly #inOrder = serializer();
  readonly #oneByOne = serializer();
  #built: Built | undefined;
  #isClosed = false;

  /** Only agents that name the same `run` hand networks on to each other. */
  constructor(user: User, gate: Gate, run?: object) {
    this.#user = user;
    this.#gate = gate;
    this.#run = run;
  }

  /**
   * What puts a command in it. Until `mayLeave` is true no way out is opened, which also saves starting a process.
   * `overlays` leads to the mounts that its commands are to have.
   */
  enter(mayLeave: boolean, overlays?: string[]): Promise<Entry> {
    return this.#inOrder(async () => {
      if (this.#isClosed) throw new Error('its turn has ended');
      const built = (this.#built ??= await this.#obtain(mayLeave));
      if (mayLeave) built.exits ??= await this.#openExits(built.namespace);
      const { namespace, exits } = built;
      const argv = overlays ? [...overlays, ...namespace.argv.slice(-1)] : namespace.argv;
      return { argv, env: exits ? proxyVariables(exits.proxyPort) : {} };
    }).catch((error: unknown) => {
      throw new AgentdError(
        'unavailable',
        `Nothing was run: the sandbox's network could not be set up (${messageOf(error)}). Report it.`,
      );
    });
  }

  async registries(): Promise<Destination[]> {
    return (await downloadsOf(this.#user)).registries;
  }

  resolve = addressesOf;

  refresh(): void {
    void this.#inOrder(() => this.#built?.exits?.refresh());
  }

  async connect(port: number): Promise<Socket | undefined> {
    for (const host of ['127.0.0.1', '::1']) {
      const { namespace, exits } = this.#built ?? {};
      const socket = !exits?.isStandIn({ host, port }) && (await namespace?.connect({ host, port }));
      if (socket) return socket;
    }
    return undefined;
  }

  /** Call it once the agent's processes are gone. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#inOrder(async () => {
      const built = this.#built;
      this.#built = undefined;
      if (built) await giveUp(this.#run, built);
    });
  }

  async #obtain(mayLeave: boolean): Promise<Built> {
    const bubblewrap = await findBubblewrap(this.#user.env.PATH ?? '', []);
    if (bubblewrap?.failure !== null) throw new Error(bubblewrap?.failure ?? 'bubblewrap has gone');
    const fits = ({ namespace, exits }: Built) => namespace.argv[0] === bubblewrap.nsenter && (mayLeave || !exits);
    const spare = this.#run && takeSpare(this.#run, fits);
    await spare?.exits?.handTo(this.#asAgent());
    return spare ?? { namespace: await Namespace.create(bubblewrap) };
  }

  #asAgent() {
    return { proxy: new Proxy((destination) => this.#routeTo(destination)), gate: this.#gate };
  }

  async #openExits(namespace: Namespace): Promise<Exits> {
    const exits = new Exits(namespace, this.#asAgent());
    await exits.open().catch((error: unknown) => exits.close().then(() => Promise.reject(error)));
    return exits;
  }

  async #routeTo(destination: Destination): Promise<Route> {
    // One for each round of the event loop, so that hundreds at once do not hold up a kill.
    await this.#oneByOne(() => setImmediate());
    const { env } = this.#user;
    const route = { ...destination, addresses: await this.#gate.admit(destination) };
    if (canonicalHost(destination.host) === 'localhost' || isExempt(destination, env)) return route;
    const scheme = destination.port === 443 ? 'https' : 'http';
    const isDownload = !this.#gate.isProvider?.(destination);
    const proxy = proxyIn(env, scheme) || (isDownload && (await this.#proxyInSettings(destination, scheme)));
    return proxy ? { ...route, proxy: new URL(proxy) } : route;
  }

  async #proxyInSettings(destination: Destination, scheme: 'http' | 'https'): Promise<string | undefined> {
    const { proxy, noProxy = '' } = await downloadsOf(this.#user);
    return isExempt(destination, { no_proxy: noProxy }) ? undefined : proxyIn({ all_proxy: proxy }, scheme);
  }
}

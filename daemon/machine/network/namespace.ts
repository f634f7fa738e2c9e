import { type ChildProcess, spawn } from 'node:child_process';
import type { Socket as UdpSocket } from 'node:dgram';
import type { Server, Socket } from 'node:net';
import { nodeArguments } from '../../../shared/node/package.ts';
import type { Bubblewrap } from '../sandbox/bubblewrap.ts';
import { Namespaces } from '../sandbox/namespaces.ts';
import type { SocketRequest } from './sockets-main.ts';

/** Lets anyone listen on any port, as no other user's are in there. */
const OPEN_ALL_PORTS = 'echo 0 2>/dev/null >/proc/sys/net/ipv4/ip_unprivileged_port_start';

/** A helper that stayed would double an agent's memory. */
const HELPER_IDLE_MS = 500;

type Address = Pick<SocketRequest, 'host' | 'port'>;

/** A network with only a loopback of its own. */
export class Namespace {
  /** The program and arguments that run a command in it. */
  readonly argv: [string, ...string[]];
  readonly #held: Namespaces;
  readonly #waiting = new Map<number, (made: unknown) => void>();
  #helper: ChildProcess | undefined;
  #idle: NodeJS.Timeout | undefined;
  #asked = 0;

  static async create(bubblewrap: Bubblewrap): Promise<Namespace> {
    return new Namespace(
      await Namespaces.create(bubblewrap, {
        kind: 'net',
        capabilities: ['CAP_NET_ADMIN'],
        script: [OPEN_ALL_PORTS],
        tables: ['net/dev', 'net/sockstat'],
      }),
    );
  }

  private constructor(held: Namespaces) {
    this.argv = held.argv;
    this.#held = held;
  }

  /** A server in it, if that address is free. */
  listen = (address: Address) => this.#ask<Server>({ action: 'listen', ...address });

  bindUdp = (address: Address) => this.#ask<UdpSocket>({ action: 'bindUdp', ...address });

  /** A connection to a server in it, if one listens there. */
  connect = (address: Address) => this.#ask<Socket>({ action: 'connect', ...address });

  /** Whether no packet has ever been sent in it, and it has just so many sockets, whoever holds them. */
  async isUntouched(sockets: number): Promise<boolean> {
    this.#dismissHelper();
    const [devices = '', counts = ''] = await this.#held.readTables().catch(() => []);
    return /^ *lo:(?: +0)+$/m.test(devices) && counts.startsWith(`sockets: used ${sockets}\n`);
  }

  async close(): Promise<void> {
    this.#dismissHelper();
    await this.#held.close();
  }

  async #ask<Made>(request: Omit<SocketRequest, 'id'>): Promise<Made | undefined> {
    if (this.#held.isClosed) return undefined;
    const helper = (this.#helper ??= this.#startHelper());
    const id = this.#asked++;
    clearTimeout(this.#idle);
    return new Promise((resolve) => {
      this.#waiting.set(id, resolve as (made: unknown) => void);
      helper.send({ id, ...request }, () => {});
    });
  }

  #startHelper(): ChildProcess {
    const [program, ...args] = [...this.argv, process.execPath, ...nodeArguments('sockets')] as const;
    const helper = spawn(program, args, { env: {}, cwd: '/', stdio: ['ignore', 'ignore', 'ignore', 'ipc'] });
    helper.on('message', (id: number, made) => {
      this.#settle(id, made);
      if (this.#waiting.size === 0) this.#idle = setTimeout(() => this.#dismissHelper(), HELPER_IDLE_MS).unref();
    });
    for (const event of ['error', 'exit']) helper.on(event, () => this.#helper === helper && this.#dismissHelper());
    return helper;
  }

  #dismissHelper(): void {
    clearTimeout(this.#idle);
    this.#helper?.kill('SIGKILL');
    this.#helper = undefined;
    for (const id of this.#waiting.keys()) this.#settle(id, undefined);
  }

  #settle(id: number, made: unknown): void {
    this.#waiting.get(id)?.(made);
    this.#waiting.delete(id);
  }
}

import { type ChildProcess, spawn } from 'node:child_process';
import type { Socket as UdpSocket } from 'node:dgram';
import { once } from 'node:events';
import { type FileHandle, open } from 'node:fs/promises';
import type { Server, Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { nodeArguments } from '../../../shared/node/package.ts';
import { type Bubblewrap, NETWORK_NAMESPACES, UNSHARE_NETWORK } from '../sandbox/bubblewrap.ts';
import type { SocketRequest } from './sockets-main.ts';

/** Lets anyone listen on any port, as no other user's are in there. Then it waits until its namespaces have been opened. */
const FIRST_PROCESS = 'echo 0 2>/dev/null >/proc/sys/net/ipv4/ip_unprivileged_port_start; echo $$; read -r _';

/** A helper that stayed would double an agent's memory. */
const HELPER_IDLE_MS = 500;

type Address = Pick<SocketRequest, 'host' | 'port'>;

/** A network with only a loopback of its own. Open files keep it, so it needs no process, and goes with this one. */
export class Namespace {
  /** The program and arguments that run a command in it. */
  readonly argv: [string, ...string[]];
  readonly #files: FileHandle[];
  readonly #waiting = new Map<number, (made: unknown) => void>();
  #helper: ChildProcess | undefined;
  #idle: NodeJS.Timeout | undefined;
  #asked = 0;

  static async create({ path, nsenter }: Bubblewrap): Promise<Namespace> {
    const mounts = '--ro-bind / / --dev-bind /dev /dev --bind /proc /proc --cap-add CAP_NET_ADMIN'.split(' ');
    const first = spawn(path, [...UNSHARE_NETWORK, ...mounts, '/bin/sh', '-c', FIRST_PROCESS], { env: {}, cwd: '/' });
    const failed = Promise.all([text(first.stderr), once(first, 'close')]);
    try {
      const [pid] = await Promise.race([
        once(first.stdout, 'data'),
        failed.then(([reason]) => Promise.reject(new Error(oneLine(reason, 300)))),
      ]);
      return new Namespace(
        nsenter,
        await Promise.all(NETWORK_NAMESPACES.map((kind) => open(`/proc/${Number(pid)}/ns/${kind}`))),
      );
    } finally {
      first.stdin.destroy();
    }
  }

  private constructor(nsenter: string, files: FileHandle[]) {
    const kinds = files.map(({ fd }, index) => `--${NETWORK_NAMESPACES[index]}=/proc/${process.pid}/fd/${fd}`);
    this.argv = [nsenter, '--preserve-credentials', ...kinds];
    this.#files = files;
  }

  /** A server in it, if that address is free. */
  listen = (address: Address) => this.#ask<Server>({ action: 'listen', ...address });

  bindUdp = (address: Address) => this.#ask<UdpSocket>({ action: 'bindUdp', ...address });

  /** A connection to a server in it, if one listens there. */
  connect = (address: Address) => this.#ask<Socket>({ action: 'connect', ...address });

  async close(): Promise<void> {
    this.#dismissHelper();
    await Promise.all(this.#files.splice(0).map((file) => file.close()));
  }

  async #ask<Made>(request: Omit<SocketRequest, 'id'>): Promise<Made | undefined> {
    // Once the files are closed, their numbers may stand for another agent's namespace.
    if (this.#files.length === 0) return undefined;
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

import { Agent, type IncomingMessage, request, type RequestOptions } from 'node:http';
import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import type { Dispatcher } from 'undici';
import { errnoOf } from '../../../shared/domain/errors.ts';
import type { ProxySettings } from '../../config/providers.ts';
import type { ResponseHeaders } from '../errors/failure.ts';

const POOL = { keepAlive: true, timeout: 30_000 };
/** The same as undici's. Without it, an address that never answers takes minutes to fail. */
const CONNECT_TIMEOUT_MS = 10_000;

interface Agents {
  pooled: Agent;
  /** Opens a connection for each request. */
  fresh: Agent;
}

interface Outgoing {
  headers: Record<string, string>;
  /** Without it the request is a GET. */
  body?: Buffer;
  proxy?: ProxySettings;
  signal: AbortSignal;
}

export interface Incoming {
  status: number;
  headers: ResponseHeaders;
  body: Readable;
}

/** The connections to one server. It is built on node:http, which takes half the CPU of Node's `fetch`. */
export class Transport {
  readonly #proxies = new Map<string, Dispatcher>();
  #agents: Agents | undefined;

  /** Redirects are not followed, so a key goes only where it was meant to. */
  async request(url: URL, { headers, body, proxy, signal }: Outgoing): Promise<Incoming> {
    const options = { method: body ? 'POST' : 'GET', headers, signal };
    if (proxy) {
      const path = url.pathname + url.search;
      const response = await (await this.#proxy(proxy)).request({ ...options, origin: url.origin, path, body });
      return { status: response.statusCode, headers: joined(response.headers), body: response.body };
    }
    const { pooled, fresh } = this.#agents ?? (await this.#agentsFor(url));
    const response = await send(url, { ...options, agent: pooled }, body, fresh);
    return { status: response.statusCode ?? 0, headers: joined(response.headers), body: response };
  }

  async close(): Promise<void> {
    this.#agents?.pooled.destroy();
    this.#agents?.fresh.destroy();
    await Promise.all([...this.#proxies.values()].map((proxy) => proxy.destroy()));
  }

  async #agentsFor(url: URL): Promise<Agents> {
    const Pool = url.protocol === 'https:' ? (await import('node:https')).Agent : Agent;
    this.#agents ??= { pooled: new Pool(POOL), fresh: new Pool() };
    return this.#agents;
  }

  async #proxy(settings: ProxySettings): Promise<Dispatcher> {
    const { EnvHttpProxyAgent } = (await import('undici')).default;
    const name = JSON.stringify(settings);
    const proxy =
      this.#proxies.get(name) ??
      new EnvHttpProxyAgent({ ...settings, httpProxy: '', headersTimeout: 0, bodyTimeout: 0 });
    this.#proxies.set(name, proxy);
    return proxy;
  }
}

const ignore = (): void => {};

function send(url: URL, options: RequestOptions, body: Buffer | undefined, fresh: Agent): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    let mayResend = true;
    const outgoing = request(url, options, (response) => {
      mayResend = false;
      resolve(response);
    });
    outgoing.on('error', (error) => {
      // The server closed a pooled connection just as we reused it. Resend on a new one, because the rest of the
      // pool may be stale too: llama-server closes each connection after its stream.
      const wasStale = outgoing.reusedSocket && ['ECONNRESET', 'EPIPE'].includes(errnoOf(error) ?? '');
      if (wasStale && mayResend) resolve(send(url, { ...options, agent: fresh }, body, fresh));
      else reject(error);
    });
    // An abort just as the reply ends destroys a socket that Node has stopped listening to.
    outgoing.on('socket', (socket) => socket.off('error', ignore).on('error', ignore));
    outgoing.on('socket', limitConnecting);
    outgoing.end(body);
  });
}

function limitConnecting(socket: Socket): void {
  if (!socket.connecting) return;
  const fail = () => socket.destroy(new Error(`no connection in ${CONNECT_TIMEOUT_MS / 1000}s`));
  const timer = setTimeout(fail, CONNECT_TIMEOUT_MS);
  for (const event of ['connect', 'close']) socket.once(event, () => clearTimeout(timer));
}

const joined = (headers: Record<string, string | string[] | undefined>): ResponseHeaders => ({
  get: (name) => headers[name]?.toString(),
});

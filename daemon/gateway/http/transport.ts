import { Agent, type IncomingHttpHeaders, type IncomingMessage, request, type RequestOptions } from 'node:http';
import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import type { Dispatcher } from 'undici';
import { errnoOf } from '../../../shared/domain/errors.ts';
import type { ProxySettings } from '../../config/providers.ts';

const POOL = { keepAlive: true, timeout: 30_000 };
/** The same as undici's. Without it, an address that never answers takes minutes to fail. */
const CONNECT_TIMEOUT_MS = 10_000;
const MAX_ERROR_BYTES = 64 * 1024;

interface Agents {
  pooled: Agent;
  /** Opens a connection for each request. */
  fresh: Agent;
}

/** The part of `fetch` that the `openai` client uses, built on node:http. It takes half the CPU of Node's `fetch`. */
export class Transport {
  readonly #proxies = new Map<string, Dispatcher>();
  #agents: Agents | undefined;

  /** The response's body is a Node stream. Redirects are not followed, so a key goes only where it was meant to. */
  async fetch(url: string, init: RequestInit & { proxy?: ProxySettings }): Promise<Response> {
    const headers = init.headers as Record<string, string>;
    const options = { method: init.method ?? 'GET', headers, signal: init.signal ?? undefined };
    const body = init.body as Buffer | undefined;

    if (init.proxy) {
      const { origin, pathname, search } = new URL(url);
      const path = pathname + search;
      const response = await (await this.#proxy(init.proxy)).request({ ...options, origin, path, body });
      return toResponse(response.statusCode, response.headers, response.body);
    }
    const { pooled, fresh } = this.#agents ?? (await this.#agentsFor(url));
    const response = await send(url, { ...options, agent: pooled }, body, fresh);
    return toResponse(response.statusCode ?? 0, response.headers, response);
  }

  async close(): Promise<void> {
    this.#agents?.pooled.destroy();
    this.#agents?.fresh.destroy();
    await Promise.all([...this.#proxies.values()].map((proxy) => proxy.destroy()));
  }

  async #agentsFor(url: string): Promise<Agents> {
    const Pool = url.startsWith('https:') ? (await import('node:https')).Agent : Agent;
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

function send(url: string, options: RequestOptions, body: Buffer | undefined, fresh: Agent): Promise<IncomingMessage> {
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
  // The message avoids "timed out", because the `openai` client drops the cause of such errors.
  const fail = () => socket.destroy(new Error(`no connection in ${CONNECT_TIMEOUT_MS / 1000}s`));
  const timer = setTimeout(fail, CONNECT_TIMEOUT_MS);
  for (const event of ['connect', 'close']) socket.once(event, () => clearTimeout(timer));
}

function toResponse(status: number, headers: IncomingHttpHeaders, body: Readable): Response {
  const ok = status >= 200 && status < 300;
  const response = {
    ok,
    status,
    body,
    // It has all that is used of `Headers`, at a fraction of the cost.
    headers: new Map(Object.entries(headers).map(([name, value]) => [name, String(value)])),
    text: () => readStart(body),
  };
  return response as unknown as Response;
}

async function readStart(body: Readable): Promise<string> {
  let start = Buffer.alloc(0);
  for await (const bytes of body) {
    start = Buffer.concat([start, bytes]);
    if (start.length >= MAX_ERROR_BYTES) break;
  }
  return start.toString();
}

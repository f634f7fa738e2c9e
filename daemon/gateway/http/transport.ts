import { Agent, type IncomingHttpHeaders, type IncomingMessage, request, type RequestOptions } from 'node:http';
import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import type { Dispatcher } from 'undici';
import { errnoOf } from '../../../shared/domain/errors.ts';
import type { ProxySettings } from '../../config/providers.ts';

export const ACCESS_HEADERS = ['authorization', 'api-key', 'x-api-key', 'anthropic-version', 'anthropic-beta'];

/** The others tell of this machine, or come from the daemon's own OPENAI_* variables, which no run chose. */
const SENT_HEADERS = ['accept', 'content-type', 'user-agent', ...ACCESS_HEADERS];

const POOL = { keepAlive: true, timeout: 30_000 };
/** As undici's. An address at which nothing answers would otherwise take minutes to fail. */
const CONNECT_TIMEOUT_MS = 10_000;
const MAX_ERROR_BYTES = 64 * 1024;

interface Agents {
  pooled: Agent;
  /** Opens a connection for each request. */
  fresh: Agent;
}

/** As much of `fetch` as the `openai` client uses, over node:http, at half the CPU of Node's own. */
export class Transport {
  readonly #proxies = new Map<string, Dispatcher>();
  #agents: Agents | undefined;

  /** The response's body is a Node stream. Redirects are not followed, so a key goes only where it was meant to. */
  async fetch(url: string, init: RequestInit & { proxy?: ProxySettings }): Promise<Response> {
    const given = init.headers as Headers;
    const headers = Object.fromEntries(
      SENT_HEADERS.filter((name) => given.has(name)).map((name) => [name, given.get(name) ?? '']),
    );
    const options = { method: init.method ?? 'GET', headers, signal: init.signal ?? undefined };
    const body = init.body as Buffer | undefined;

    if (init.proxy) {
      const { origin, pathname, search } = new URL(url);
      const path = pathname + search;
      const response = await (await this.#proxy(init.proxy)).request({ ...options, origin, path, body });
      return toResponse(response.statusCode, response.headers, response.body);
    }
    const { pooled, fresh } = await this.#agentsFor(url);
    const response = await send(url, { ...options, agent: pooled, protocol: new URL(url).protocol }, body, fresh);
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
      // The server closed a kept connection just as it was taken up again, which is no fault of the request.
      // The other kept ones may be as stale: llama-server closes each after its stream.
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
  // Not "timed out", for which the `openai` client drops the cause.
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
    headers: new Headers(headers as Record<string, string>),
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

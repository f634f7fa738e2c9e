// The way out of an agent's network: an HTTP proxy, which also carries connections whose destination is already known.
import { createServer, IncomingMessage, type OutgoingMessage, request as httpRequest, ServerResponse } from 'node:http';
import { isIP, type Socket } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import { getExtensionData, readTlsClientHello } from 'read-tls-client-hello';
import { type Destination, parseDestination, withoutBrackets } from '../../../shared/domain/destination.ts';
import { AgentdError, errnoOf, messageOf } from '../../../shared/domain/errors.ts';
import { isLocal, isPublic } from '../../../shared/node/addresses.ts';
import { dial, dialProxy, isSocks, loginFor, type Route, secured } from './dial.ts';
import { splice } from './splice.ts';

/** These are about one connection, and are not passed on. */
const HOP_HEADERS = ['connection', 'keep-alive', 'proxy-authorization', 'proxy-connection', 'expect', 'upgrade'];

/** Only a WebSocket may leave HTTP. Java offers HTTP/2 with each request, whose later hosts could not be judged. */
class Request extends IncomingMessage {
  get upgrade(): boolean {
    return this.method === 'CONNECT' || this.headers.upgrade?.toLowerCase() === 'websocket';
  }

  set upgrade(_byNode: boolean) {}
}

/** Throws an `AgentdError` to refuse. */
type RouteTo = (destination: Destination) => Promise<Route>;

export class Proxy {
  readonly #routeTo: RouteTo;
  readonly #server = createServer({ requestTimeout: 0, IncomingMessage: Request });

  constructor(routeTo: RouteTo) {
    this.#routeTo = routeTo;
    this.#server.on('request', (request, response) => this.#answer(request, response));
    this.#server.on('upgrade', (request: Request, client: Socket, head) => {
      client.unshift(head);
      const response = new ServerResponse(request).on('finish', () => client.resume().end());
      response.shouldKeepAlive = false;
      response.assignSocket(client);
      this.#answer(request, response);
    });
    this.#server.on('connect', (request, client: Socket, head) => void this.#tunnel(request, client, head));
  }

  /** Serves a client that knows it for a proxy. */
  serve(client: Socket): void {
    this.#server.emit('connection', client);
  }

  /** Serves a client that believes it has reached `destination`. */
  carry(client: Socket, destination: Destination): Promise<void> {
    // Such a program would reach a private network by itself, and a company's proxy would refuse to take it there.
    const isPrivate = ({ addresses }: Route) => addresses.length > 0 && !addresses.some(isPublic);
    const routing = this.#routeTo(destination).then((route) =>
      isPrivate(route) ? { ...route, proxy: undefined } : route,
    );
    return this.#join(client, routing);
  }

  /** `onOpen` is called when the client may speak. */
  async #join(client: Socket, routing: Promise<Route>, onOpen = () => {}): Promise<void> {
    const closed = closingOf(client);
    client.allowHalfOpen = true;
    const route = await routing;
    // One address may serve many sites, as a CDN's does. So on the web's ports, the name that the client asks for counts too.
    const mayBeShared = !isLocal(route.host) && !isIP(withoutBrackets(route.host));
    if (mayBeShared && route.port === 80) {
      onOpen();
      return this.serve(client);
    }
    const target = await dial(route, closed);
    onOpen();
    if (mayBeShared && route.port === 443) {
      const named = checked(`https://${getExtensionData(await readTlsClientHello(client), 'sni')?.serverName ?? ''}`);
      if (named.host !== route.host) await this.#routeTo(named);
    }
    splice(client, target);
  }

  async #tunnel({ url }: IncomingMessage, client: Socket, head: Buffer): Promise<void> {
    let isOpen = false;
    client.unshift(head);
    try {
      await this.#join(client, this.#routeTo(checked(`https://${url}`)), () => {
        isOpen = true;
        client.write('HTTP/1.1 200 Connection established\r\n\r\n');
      });
    } catch (error) {
      if (isOpen) return void client.destroy();
      const { status, text } = failureOf(error);
      const reason = status === 403 ? 'Refused by the sandbox' : 'Bad Gateway';
      client.resume().end(`HTTP/1.1 ${status} ${reason}\r\ncontent-length: ${Buffer.byteLength(text)}\r\n\r\n${text}`);
    }
  }

  #answer(request: Request, response: ServerResponse): void {
    this.#forward(request, response).catch((error: unknown) => {
      const { status, text } = failureOf(error);
      if (response.headersSent) response.destroy();
      else response.writeHead(status, { 'content-type': 'text/plain', connection: 'close' }).end(text);
    });
  }

  async #forward(request: Request, response: ServerResponse): Promise<void> {
    const closed = closingOf(response);
    const { url: target = '', method } = request;
    const address = target.startsWith('/') ? `http://${request.headers.host}${target}` : target;
    const route = await this.#routeTo(checked(address));
    const url = new URL(address);
    // Proxies commonly refuse a tunnel to any port but 443, so plain HTTP asks for none.
    const proxy = route.proxy && !isSocks(route.proxy) && url.protocol === 'http:' ? route.proxy : undefined;
    const socket = await (proxy ? dialProxy(proxy, closed) : dial(route, closed));
    // The host that was judged is the one that the server is asked for.
    const headers = { Host: url.host, ...(proxy && loginFor(proxy)) };
    const path = (proxy ? url.origin : '') + url.pathname + url.search;
    // Some clients, such as axios, leave TLS to the proxy.
    const connection = url.protocol === 'https:' ? secured(socket, route.host) : socket;
    const outgoing = httpRequest({ method, path, headers, createConnection: () => connection });
    copyHeaders(request, outgoing, 'host', request.upgrade);
    const [answer, head] = await new Promise<[IncomingMessage, Buffer?]>((resolve, reject) => {
      if (request.upgrade) outgoing.on('upgrade', (answer, _socket, head) => resolve([answer, head]));
      request.pipe(outgoing.on('response', (answer) => resolve([answer])).on('error', reject));
    });
    copyHeaders(answer, response, 'transfer-encoding', head !== undefined);
    // At once, since a stream of events may be silent for long.
    response.writeHead(answer.statusCode ?? 502).flushHeaders();
    if (!head) return void pipeline(answer, response, () => {});
    connection.unshift(head);
    splice(request.socket, connection);
  }
}

/** As they were written, since some servers mind their case. */
function copyHeaders(
  { rawHeaders }: IncomingMessage,
  to: OutgoingMessage,
  dropped: string,
  isWebSocket: boolean,
): void {
  for (let at = 0; at < rawHeaders.length; at += 2) {
    const [name = '', value = ''] = rawHeaders.slice(at, at + 2);
    if (![...HOP_HEADERS, dropped].includes(name.toLowerCase())) to.appendHeader(name, value);
  }
  if (isWebSocket) to.setHeader('Connection', 'Upgrade').setHeader('Upgrade', 'websocket');
}

function checked(address: string): Destination {
  const destination = parseDestination(address);
  if (!destination) throw new Error('that is no http or https address');
  return destination;
}

function closingOf(client: Duplex | ServerResponse): AbortSignal {
  const closing = new AbortController();
  client.once('close', () => closing.abort());
  return closing.signal;
}

const failureOf = (error: unknown) =>
  error instanceof AgentdError
    ? { status: 403, text: `agentd: ${error.message}\n` }
    : { status: 502, text: `agentd: The host cannot be reached: ${messageOf(error) || errnoOf(error)}.\n` };

import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Logger } from 'pino';
import { WebSocketServer } from 'ws';
import { AgentdError, errnoOf, messageOf } from '../../../shared/domain/errors.ts';
import { pageFilePath } from '../../../shared/node/package.ts';
import { isSameSecret } from '../../../shared/node/secrets.ts';
import { MAX_FRAME_BYTES } from '../../../shared/protocol/version.ts';
import { type Methods, serveClient, type WebPage } from '../client.ts';
import { type Address, drawSecret, LOOPBACK, urlOf } from './address.ts';
import { HEADERS, isOwnHost, isOwnOrigin } from './guards.ts';

/** They hold no data, so they need no token. */
const FILES = [
  ['/', 'page.html', 'text/html'],
  ['/page.js', 'page.js', 'text/javascript'],
  ['/page.css', 'page.css', 'text/css'],
  ['/page.svg', 'page.svg', 'image/svg+xml'],
] as const;

const TICKET_MS = 120_000;
/** Anyone on this machine can connect, and must not use up the daemon's file descriptors. */
const MAX_CONNECTIONS = 128;

export interface WebServer {
  address: Address;
  /** An address that leads to the page once. Unlike the token, it can stand on a browser's command line. */
  ticket(): string;
  close(): Promise<void>;
}

/** Serves the page, and the protocol to whoever has the token. Port 0 is any that is free. */
export async function serveWeb(
  { port, token }: Address,
  log: Logger,
  methods: Methods,
  page: WebPage,
): Promise<WebServer> {
  const files = await readFiles();
  const tickets = new Set<string>();
  const http = createServer(answer);
  const sockets = new WebSocketServer({ noServer: true, maxPayload: MAX_FRAME_BYTES, handleProtocols: () => 'agentd' });
  const address = (): Address => ({ port: (http.address() as AddressInfo).port, token });

  function answer(request: IncomingMessage, response: ServerResponse): void {
    const { url = '', method, headers } = request;
    const end = (status: number, text: string, more = {}) =>
      void response.writeHead(status, { ...HEADERS, 'content-type': 'text/plain; charset=utf-8', ...more }).end(text);
    const file = files.get(url);
    if (!isOwnHost(request) || (headers.origin && !isOwnOrigin(request)))
      end(403, 'Use the address that `agentd web` prints.');
    else if (method !== 'GET') end(405, 'Only GET is served.', { allow: 'GET' });
    else if (file) end(200, file.text, { 'content-type': `${file.type}; charset=utf-8` });
    // A page is never told why its WebSocket failed, so it asks here.
    else if (url === '/check') end(isSameSecret(headers.authorization ?? '', `Bearer ${token}`) ? 204 : 401, '');
    else if (tickets.delete(url)) end(303, '', { location: urlOf(address()) });
    else end(404, 'Nothing is here, or this link has been used. Run `agentd web` again.');
  }

  function refusalOf(request: IncomingMessage): number | null {
    if (!isOwnHost(request) || !isOwnOrigin(request)) return 403;
    // The only header that a page can set on a WebSocket.
    const offered = request.headers['sec-websocket-protocol']?.split(/\s*,\s*/)[1] ?? '';
    return isSameSecret(offered, token) ? null : 401;
  }

  http.on('upgrade', (request, socket, head) => {
    const status = refusalOf(request);
    if (!status)
      return sockets.handleUpgrade(request, socket, head, (link) => serveClient(link, socket, log, methods, page));
    socket.on('error', () => {});
    socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nconnection: close\r\n\r\n`, () => socket.destroy());
  });

  http.maxConnections = MAX_CONNECTIONS;
  await once(http.listen(port, LOOPBACK), 'listening').catch((error) => {
    const cause = errnoOf(error) === 'EADDRINUSE' ? 'another program uses it' : messageOf(error);
    throw new AgentdError('usage', `Cannot listen on port ${port}: ${cause}. Choose another, or leave out --port.`);
  });

  return {
    address: address(),
    ticket() {
      const path = `/open/${drawSecret()}`;
      tickets.add(path);
      setTimeout(() => tickets.delete(path), TICKET_MS).unref();
      return new URL(path, urlOf(address())).href;
    },
    async close() {
      for (const link of sockets.clients) link.terminate();
      http.close().closeAllConnections();
      await once(http, 'close');
    },
  };
}

async function readFiles(): Promise<Map<string, { type: string; text: string }>> {
  const files = FILES.map(
    async ([url, name, type]) => [url, { type, text: await readFile(pageFilePath(name), 'utf8') }] as const,
  );
  return new Map(await Promise.all(files));
}

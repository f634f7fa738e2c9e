// Opens a connection that has been allowed: straight, or through the user's own proxy.
import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { connect, isIP, type Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { connect as connectTls } from 'node:tls';
import { SocksClient } from 'socks';
import {
  type Destination,
  destinationOf,
  formatDestination,
  withoutBrackets,
} from '../../../shared/domain/destination.ts';
import { pinnedTo } from '../../../shared/node/addresses.ts';

export interface Route extends Destination {
  /** Those that were checked. */
  addresses: string[];
  proxy?: URL;
}

/** `signal` ends the connection too, whenever it aborts. */
export async function dial(route: Route, signal: AbortSignal): Promise<Socket> {
  const { port, addresses, proxy } = route;
  const host = withoutBrackets(route.host);
  if (!proxy) return connected(connect({ host, port, lookup: pinnedTo(addresses), allowHalfOpen: true }), signal);
  const socket = await dialProxy(proxy, signal);
  if (isSocks(proxy)) {
    const login = { userId: unescape(proxy.username), password: unescape(proxy.password) };
    await SocksClient.createConnection({
      command: 'connect',
      existing_socket: socket,
      proxy: { host: proxy.hostname, port: portOf(proxy), type: 5, ...login },
      destination: { host, port },
    });
    return socket;
  }
  const path = formatDestination(route);
  const headers = { host: path, ...loginFor(proxy) };
  const tunnel = httpRequest({ method: 'CONNECT', path, headers, createConnection: () => socket }).end();
  const [{ statusCode }, , head] = await once(tunnel, 'connect');
  if (statusCode !== 200) throw new Error(`the user's proxy answered with HTTP ${statusCode}`);
  socket.unshift(head);
  return socket;
}

export async function dialProxy(proxy: URL, signal: AbortSignal): Promise<Socket> {
  const address = { host: withoutBrackets(proxy.hostname), port: portOf(proxy) };
  const socket = await connected(connect(address), signal);
  return proxy.protocol === 'https:' ? secured(socket, proxy.hostname) : socket;
}

export function secured(socket: Socket, name: string): Socket {
  const host = withoutBrackets(name);
  return connectTls({ socket, host, servername: isIP(host) ? undefined : host }).on('error', () => {});
}

export const isSocks = (proxy: URL): boolean => proxy.protocol.startsWith('socks');

const portOf = (proxy: URL): number => (isSocks(proxy) ? Number(proxy.port || 1080) : destinationOf(proxy).port);

export function loginFor({ username, password }: URL): Record<string, string> {
  const login = Buffer.from(unescape(`${username}:${password}`)).toString('base64');
  return username ? { 'proxy-authorization': `Basic ${login}` } : {};
}

async function connected(socket: Socket, signal: AbortSignal): Promise<Socket> {
  const end = () => socket.destroy();
  // Whoever uses it learns of a failure from its closing.
  socket.setNoDelay().on('error', () => {});
  if (signal.aborted) end();
  else signal.addEventListener('abort', end, { once: true });
  await once(socket, 'connect', { signal });
  return socket;
}

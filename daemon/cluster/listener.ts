import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import http from 'node:http';
import https from 'node:https';
import { hostname } from 'node:os';
import { type WebSocket, WebSocketServer } from 'ws';
import { AgentdError, messageOf } from '../../shared/domain/errors.ts';
import { isSameSecret } from '../../shared/node/secrets.ts';
import { MAX_FRAME_BYTES } from '../../shared/protocol/version.ts';
import type { ClusterSettings } from '../config/cluster.ts';
import { hostAndPort } from '../config/values.ts';
import { NAME_HEADER, PING_EVERY_MS, RUNNER_NAME } from './link.ts';

export interface Listener {
  /** The address that runners connect to. */
  url: string;
  close(): void;
}

/** Gives the function that accepts a ticket's link, or undefined if the ticket is used or withdrawn. */
type Admit = (ticketId: string) => ((socket: WebSocket, runner: string) => void) | undefined;

export async function listenForRunners(settings: ClusterSettings, admit: Admit): Promise<Listener> {
  const { listen, advertise = listen, tlsCert, token } = settings;
  const server = await openServer(settings).catch((cause: unknown) => {
    const message = `Runners cannot be served on ${listen.host}:${listen.port}: ${messageOf(cause)}. Check [cluster].`;
    throw Object.assign(new AgentdError('config', message), { cause });
  });
  const links = new WebSocketServer({ noServer: true, maxPayload: MAX_FRAME_BYTES });
  server.on('request', (_, response) => response.writeHead(426).end());
  server.on('upgrade', (request, socket, head) => {
    socket.on('error', () => {});
    const refuse = (status: string) => void socket.end(`HTTP/1.1 ${status}\r\n\r\n`, () => socket.destroy());
    const runner = String(request.headers[NAME_HEADER]);
    if (!isSameSecret(request.headers.authorization ?? '', `Bearer ${token}`)) return refuse('401 Unauthorized');
    const accept = RUNNER_NAME.test(runner) && admit(request.url?.slice(1) ?? '');
    if (!accept) return refuse('410 Gone');
    links.handleUpgrade(request, socket, head, (link) => {
      link.on('error', () => {});
      accept(link, runner);
    });
  });
  const pinging = setInterval(() => links.clients.forEach((link) => link.ping()), PING_EVERY_MS);

  const host = ['0.0.0.0', '::'].includes(advertise.host) ? hostname() : advertise.host;
  return {
    url: `${tlsCert ? 'wss' : 'ws'}://${hostAndPort({ host, port: advertise.port })}`,
    close() {
      clearInterval(pinging);
      for (const link of links.clients) link.terminate();
      server.close();
    },
  };
}

async function openServer({ listen, tlsCert, tlsKey }: ClusterSettings): Promise<http.Server> {
  const server =
    tlsCert && tlsKey
      ? https.createServer({ cert: await readFile(tlsCert), key: await readFile(tlsKey) })
      : http.createServer();
  await once(server.listen(listen), 'listening');
  return server;
}

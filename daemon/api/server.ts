import { once } from 'node:events';
import { chmodSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { WebSocketServer } from 'ws';
import { socketPath, withSocketPath } from '../../shared/node/home.ts';
import { MAX_FRAME_BYTES } from '../../shared/protocol/version.ts';
import { type Methods, sendGatheredEvents, serveClient } from './client.ts';

const FAREWELL_MS = 500;

/** Serves the protocol on the home's socket. The caller holds the lock, so a socket that is there is stale. */
export async function listen(home: string, log: Logger, methods: Methods): Promise<{ close(): Promise<void> }> {
  const http = createServer((_request, response) =>
    response.writeHead(426).end('agentd speaks JSON-RPC over WebSocket.\n'),
  );
  const sockets = new WebSocketServer({ noServer: true, maxPayload: MAX_FRAME_BYTES });
  http.on('upgrade', (request, socket, head) =>
    sockets.handleUpgrade(request, socket, head, (link) => serveClient(link, socket, log, methods)),
  );

  rmSync(socketPath(home), { force: true });
  withSocketPath(home, (path) => http.listen(path));
  await once(http, 'listening');
  chmodSync(socketPath(home), 0o600);

  return {
    async close() {
      rmSync(socketPath(home), { force: true });
      sendGatheredEvents();
      const closed = [...sockets.clients].map((link) => {
        link.close(1001, 'the daemon has stopped');
        return once(link, 'close');
      });
      await Promise.race([Promise.allSettled(closed), sleep(FAREWELL_MS)]);
    },
  };
}

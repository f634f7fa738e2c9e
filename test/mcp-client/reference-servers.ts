import { once } from 'node:events';
import { createServer } from 'node:http';
import { Readable } from 'node:stream';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import * as z from 'zod';
import { packagePath } from '../../shared/node/package.ts';

const EVERYTHING = packagePath('node_modules/@modelcontextprotocol/server-everything/dist/index.js');

export const everything = (more) => ({ command: process.execPath, args: [EVERYTHING, 'stdio'], ...more });

/** The reference server takes only a port, so `listen` is wrapped to keep it on loopback and to tell a free one. */
const ON_LOOPBACK = `import { Server } from 'node:net';
const { listen } = Server.prototype;
Server.prototype.listen = function (port) {
  return listen.call(this, Number(port), '127.0.0.1', () => process.send(this.address().port));
};`;

export async function serveEverything(port = 0) {
  const preload = `data:text/javascript,${encodeURIComponent(ON_LOOPBACK)}`;
  const options = { env: { PORT: `${port}` }, extendEnv: false, ipc: true, reject: false };
  const server = execa(process.execPath, ['--import', preload, EVERYTHING, 'streamableHttp'], options);
  const stop = () => (server.kill('SIGKILL'), server);
  onTestFinished(stop);
  const [taken] = await once(server, 'message');
  return { port: taken, url: `http://127.0.0.1:${taken}/mcp`, log: server.stdout, stop };
}

/** The SDK's own server, set to refuse the handshake of the older revisions. */
export async function serveNewestRevision() {
  const handler = createMcpHandler(
    () => {
      const server = new McpServer({ name: 'new', version: '1' });
      server.registerTool('echo', { inputSchema: z.object({ message: z.string() }) }, ({ message }) => ({
        content: [{ type: 'text', text: message }],
      }));
      return server;
    },
    { legacy: 'reject' },
  );
  const server = createServer(async (request, response) => {
    const { method, headers } = request;
    const answer = await handler.fetch(new Request(url, { method, headers, body: request, duplex: 'half' }));
    Readable.from(answer.body ?? []).pipe(response.writeHead(answer.status, Object.fromEntries(answer.headers)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}/mcp`;
  return url;
}

import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import getPort, { portNumbers } from 'get-port';
import { onTestFinished } from 'vitest';

/** A loopback server for the length of a test. Gives its `host:port`. */
export async function serve(handle) {
  const server = createServer(handle);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

/** Below the range that the kernel hands out, so that no other test's connection takes it while it is closed. */
export const freePort = (host = '127.0.0.1') => getPort({ host, port: portNumbers(randomInt(20_000, 30_000), 32_000) });

import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';

/** A SOCKS5 proxy that takes every connection to this port on loopback. `asked` has the ports that were wanted. */
export async function serveSocks(port) {
  const asked = [];
  const server = createServer(async (client) => {
    client.on('error', () => {});
    await once(client, 'data');
    client.write(Buffer.from([5, 0]));
    const [request] = await once(client, 'data');
    asked.push(request.readUInt16BE(request.length - 2));
    client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    const target = connect(port, '127.0.0.1').on('error', () => client.destroy());
    client.pipe(target).pipe(client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { url: `socks5h://127.0.0.1:${server.address().port}`, asked };
}

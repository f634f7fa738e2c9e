// Runs inside an agent's network namespace, only to make sockets there and hand them to its parent.
// A socket stays in the namespace that it was made in, whoever holds it.
import { createSocket, type Socket as UdpSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer, type Server, Socket } from 'node:net';

export interface SocketRequest {
  id: number;
  action: 'listen' | 'bindUdp' | 'connect';
  host: string;
  port: number;
}

async function make({ action, host, port }: SocketRequest): Promise<Server | UdpSocket | Socket> {
  const made = {
    listen: () => createServer().listen({ host, port }),
    bindUdp: () => createSocket('udp4').bind(port, host),
    // Paused, so that a greeting is not read here and lost.
    connect: () => new Socket().pause().connect({ host, port }),
  }[action]();
  await once(made, action === 'connect' ? 'connect' : 'listening');
  return made;
}

process.on('message', async (request: SocketRequest) => {
  const made = await make(request).catch(() => undefined);
  process.send?.(request.id, made, () => made && 'close' in made && made.close());
});
process.on('disconnect', () => process.exit());

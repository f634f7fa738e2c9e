// Lets the user reach a server that an agent has started.
import { once } from 'node:events';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { AgentdError, errnoOf } from '../../../shared/domain/errors.ts';
import { forwardedPorts } from '../../machine/network/host-servers.ts';
import { splice } from '../../machine/network/splice.ts';
import { modeOf } from '../../runtime/permissions.ts';
import { TurnSandbox } from '../../runtime/sandbox.ts';
import type { Turn } from '../../runtime/turn.ts';
import { networkOf } from './plugin.ts';

const MAX_CONNECTIONS = 256;

/** Listens on this machine's loopback until the turn ends, and gives the port. Without `wanted` it tries the agent's first. */
export async function forward(turn: Turn, port: number, wanted?: number): Promise<number> {
  await checkHasNetwork(turn);
  const server = createServer({ allowHalfOpen: true }, async (client) => {
    client.on('error', () => {});
    const target = await networkOf(turn)
      ?.connect(port)
      .catch(() => undefined);
    if (target) splice(client, target);
    else client.destroy();
  });
  server.maxConnections = MAX_CONNECTIONS;
  await listen(server, wanted ?? port).catch((error: unknown) => {
    if (wanted === undefined) return listen(server, 0);
    throw new AgentdError(
      'conflict',
      `Port ${wanted} cannot be used here (${errnoOf(error)}). Choose another, or leave out --to.`,
    );
  });
  const own = (server.address() as AddressInfo).port;
  forwardedPorts.add(own);
  void Promise.allSettled([turn.done]).then(() => server.close() && forwardedPorts.delete(own));
  return own;
}

const listen = (server: Server, port: number) => once(server.listen(port, '127.0.0.1'), 'listening');

async function checkHasNetwork(turn: Turn): Promise<void> {
  const { id, record, isReadOnly } = turn.agent;
  if (record.kind !== 'agent')
    throw new AgentdError(
      'usage',
      `${id} runs no commands itself. Name one of its members, which \`agentd ps\` lists.`,
    );
  if ((modeOf(turn.agent) === 'yolo' && !isReadOnly) || !(await new TurnSandbox(turn).isAvailable()))
    throw new AgentdError(
      'usage',
      `${id} has no sandbox, so its servers need no forwarding: connect to the machine that it runs on.`,
    );
}

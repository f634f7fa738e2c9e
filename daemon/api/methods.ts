import type { z } from 'zod';
import { AgentdError } from '../../shared/domain/errors.ts';
import { isSwarmId } from '../../shared/domain/swarm.ts';
import { VERSION } from '../../shared/node/package.ts';
import type { DaemonStatus, Method, PARAMS, Results } from '../../shared/protocol/api.ts';
import { PROTOCOL_VERSION } from '../../shared/protocol/version.ts';
import { loadConfig } from '../config/load.ts';
import { createResourceMeter } from '../machine/resources.ts';
import type { Services } from '../runtime/services.ts';
import { isInsider } from './access.ts';
import { changeMethods } from './changes.ts';
import type { Client } from './client.ts';
import { controlMethods } from './control.ts';
import { conversationMethods } from './conversation.ts';
import { extensionMethods } from './extensions.ts';
import { launchMethods } from './launch.ts';
import { guestMethods } from './mcp-callers.ts';
import { permissionMethods } from './permissions.ts';
import { queryMethods } from './query.ts';
import { removalMethods } from './removal.ts';
import { swarmMethods } from './swarm.ts';

export type Methods = {
  [M in Method]: (params: z.output<(typeof PARAMS)[M]>, client: Client) => Results[M] | Promise<Results[M]>;
};

/** All that an agent's own commands may call. */
const LOOKING = [
  'hello',
  'status',
  'types',
  'skills',
  'list',
  'show',
  'log',
  'members',
  'wait',
  'watch',
  'approvals',
  'diff',
  'resources',
];

export function createMethods(
  services: Services,
  stop: () => Promise<string[]>,
  wiredElsewhere: Pick<Methods, 'web' | 'stopWeb' | Extract<Method, `mcp${string}`>>,
): Methods {
  const startedAt = new Date().toISOString();
  const status = (): DaemonStatus => ({
    running: true,
    pid: process.pid,
    version: VERSION,
    protocol: PROTOCOL_VERSION,
    home: services.home,
    startedAt,
    agents: [...services.turns.keys()].filter((id) => !isSwarmId(id)).length,
  });

  const insiders = new WeakSet<Client>();
  const methods: Methods = {
    hello({ protocol, version, pid, marks }, client) {
      if (isInsider(services, pid, marks)) insiders.add(client);
      if (protocol === PROTOCOL_VERSION) return status();
      throw new AgentdError(
        'version',
        `The daemon is agentd ${VERSION} (protocol ${PROTOCOL_VERSION}) and this client is ${version} (protocol ${protocol}). Run \`agentd restart\`; agents that it interrupts can be resumed.`,
      );
    },
    status,
    stop: async () => ({ interrupted: await stop() }),
    resources: createResourceMeter(services.turns),
    tools: ({ tools }, { loan }) => loan.declare(tools),
    toolResult: ({ callId, ...result }, { loan }) => loan.settle(callId, result),
    runners: async ({ caller: { env } }) => ({
      runners: await services.hosts.remote.runners(await loadConfig(services.home, env), env),
    }),
    ...launchMethods(services),
    ...swarmMethods(services),
    ...guestMethods(services),
    ...queryMethods(services),
    ...controlMethods(services),
    ...conversationMethods(services),
    ...changeMethods(services),
    ...permissionMethods(services),
    ...removalMethods(services),
    ...extensionMethods(services),
    ...wiredElsewhere,
  };

  const guarded = Object.entries(methods).map(([name, method]) => [
    name,
    (params: never, client: Client) => {
      if (LOOKING.includes(name) || !insiders.has(client)) return method(params, client);
      throw new AgentdError(
        'refused',
        `An agent's own commands can look at agentd, but not use "${name}". That takes a person's terminal.`,
      );
    },
  ]);
  return Object.fromEntries(guarded);
}

import type { z } from 'zod';
import { AgentdError } from '../../shared/domain/errors.ts';
import { isSwarmId } from '../../shared/domain/swarm.ts';
import { VERSION } from '../../shared/node/package.ts';
import type { DaemonStatus, Method, PARAMS, Results } from '../../shared/protocol/api.ts';
import { PROTOCOL_VERSION } from '../../shared/protocol/version.ts';
import type { Services } from '../supervisor/services.ts';
import { changeMethods } from './changes.ts';
import type { Client } from './client.ts';
import { controlMethods } from './control.ts';
import { launchMethods } from './launch.ts';
import { queryMethods } from './query.ts';
import { removalMethods } from './removal.ts';
import { swarmMethods } from './swarm.ts';

export type Methods = {
  [M in Method]: (params: z.output<(typeof PARAMS)[M]>, client: Client) => Results[M] | Promise<Results[M]>;
};

export function createMethods(services: Services, stop: () => Promise<string[]>): Methods {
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

  return {
    hello({ protocol, version }) {
      if (protocol === PROTOCOL_VERSION) return status();
      throw new AgentdError(
        'version',
        `The daemon is agentd ${VERSION} (protocol ${PROTOCOL_VERSION}) and this client is ${version} (protocol ${protocol}). Run \`agentd restart\`; agents that it interrupts can be resumed.`,
      );
    },
    status,
    stop: async () => ({ interrupted: await stop() }),
    ...launchMethods(services),
    ...swarmMethods(services),
    ...queryMethods(services),
    ...controlMethods(services),
    ...changeMethods(services),
    ...removalMethods(services),
  };
}

import { AgentdError } from '../../shared/domain/errors.ts';
import { isBuildGone } from '../../shared/node/build.ts';
import { VERSION } from '../../shared/node/package.ts';
import type { DaemonStatus } from '../../shared/protocol/api.ts';
import { PROTOCOL_VERSION } from '../../shared/protocol/version.ts';
import type { RemoteHost } from '../cluster/remote-host.ts';
import { loadConfig } from '../config/load.ts';
import { createResourceMeter } from '../machine/resources.ts';
import type { Services } from '../runtime/turn.ts';
import { isAgentCommand } from './access.ts';
import type { Methods } from './client.ts';
import type { WebSwitch } from './web/switch.ts';

/** The methods on the connection, and on the daemon as a whole. */
export function daemonMethods(
  services: Services,
  { stop, web, remote }: { stop: () => Promise<string[]>; web: WebSwitch; remote: RemoteHost },
): Pick<Methods, 'hello' | 'tools' | 'toolResult' | 'status' | 'stop' | 'resources' | 'runners' | 'web' | 'stopWeb'> {
  const startedAt = new Date().toISOString();
  const status = (): DaemonStatus => ({
    running: true,
    pid: process.pid,
    version: VERSION,
    protocol: PROTOCOL_VERSION,
    home: services.home,
    startedAt,
    needsRestart: isBuildGone(),
    agents: [...services.turns.values()].filter(({ agent }) => agent.record.kind === 'agent').length,
    spentToday: services.dailyCost.spent,
  });

  return {
    async hello({ protocol, version, pid, marks }, client) {
      // Before the version is looked at, since a client of another version may still ask for `stop`.
      if (await isAgentCommand(services, pid, marks)) client.roles.add('agent');
      if (protocol !== PROTOCOL_VERSION) {
        throw new AgentdError(
          'version',
          `The daemon is agentd ${VERSION} (protocol ${PROTOCOL_VERSION}) and this client is ${version} (protocol ${protocol}). Run \`agentd restart\`; agents that it interrupts can be resumed.`,
        );
      }
      client.hasGreeted = true;
      return status();
    },
    tools: ({ tools }, { calls }) => void (calls.declarations = tools),
    toolResult: ({ callId, ...result }, { calls }) => calls.settle(callId, result),
    status,
    stop: async () => ({ interrupted: await stop() }),
    resources: createResourceMeter(services.turns),
    runners: async ({ caller: { env } }) => ({
      runners: await remote.runners(await loadConfig(services.home, env), env),
    }),
    web: ({ caller, port }) => web.turnOn(caller, port),
    stopWeb: () => web.turnOff(),
  };
}

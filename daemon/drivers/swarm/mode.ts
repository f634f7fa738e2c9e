import type { AgentType } from '../../../shared/domain/agent-type.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import type { SwarmTrigger } from '../../../shared/domain/swarm.ts';
import type { Agent } from '../../journal/agent.ts';

/** Entering twice, or leaving twice, changes nothing. */
export function setSwarmMode(agent: Agent, trigger: SwarmTrigger | null): void {
  if ((trigger === null) === (agent.record.swarmMode === null)) return;
  agent.write(trigger ? { type: 'swarm_mode.enter', trigger } : { type: 'swarm_mode.exit' });
}

export function checkCanSwarm({ name, tools }: AgentType): void {
  if (tools.includes('AgentSwarm')) return;
  throw new AgentdError(
    'usage',
    `The type ${name} cannot start swarms. Swarm mode needs one that can, such as "agent".`,
  );
}

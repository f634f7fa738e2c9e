import type { AgentType } from '../../../shared/domain/agent-type.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import type { TurnOptions } from '../../../shared/domain/events.ts';

type Defaults = Partial<Omit<TurnOptions, 'cwd' | 'mode'>>;

/** The options that a type sets, unless its caller says otherwise. `subagentModel` is for one that names no model. */
export function defaultsOf(type: AgentType, subagentModel?: string): Defaults {
  const { maxSteps, timeoutMs, isolation, worktree, verifyTries, protect } = type;
  const model = type.model ?? (type.inheritsModel || type.external ? undefined : subagentModel);
  const all = Object.entries({ model, maxSteps, timeoutMs, isolation, worktree, verifyTries, protect });
  return Object.fromEntries(all.filter(([, value]) => value !== undefined));
}

export function checkCanSwarm({ name, tools }: AgentType): void {
  if (tools.includes('AgentSwarm')) return;
  throw new AgentdError(
    'usage',
    `The type ${name} cannot start swarms. Swarm mode needs one that can, such as "agent".`,
  );
}

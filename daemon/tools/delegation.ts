// Who may start whom, and with which model.
import type { AgentType } from '../../shared/domain/agent-type.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import type { TurnOptions } from '../../shared/domain/events.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { Turn } from '../supervisor/turn.ts';

const DEFAULT_SUBAGENT = 'coder';
const CHOICES_SHOWN = 60;

const canDelegate = (type: AgentType): boolean => type.subagents.length > 0;

/** The types that this turn may start. None at the depth limit, or for a type that lists none. */
export function startableTypes({ agent, setting }: Turn): AgentType[] {
  const { subagents } = agent.history.type;
  if (agent.lineage.length > setting.config.limits.maxDepth) return [];
  return [...setting.types.values()].filter((type) =>
    subagents === '*' ? !canDelegate(type) : subagents.includes(type.name),
  );
}

/** The daemon's own lock on nesting, which holds whatever a worker was offered. */
export function subagentType(turn: Turn, name = DEFAULT_SUBAGENT): AgentType {
  const types = startableTypes(turn);
  if (types.length === 0)
    throw new AgentdError('refused', 'You cannot start agents at this depth. Do the work yourself.');
  const type = types.find((candidate) => candidate.name.toLowerCase() === name.toLowerCase());
  if (type) return type;
  const choices = types.slice(0, CHOICES_SHOWN).map((choice) => choice.name);
  throw new AgentdError(
    'unknown',
    `You cannot start a "${oneLine(name, 60)}" agent. Choose subagent_type from: ${choices.join(', ')}.`,
  );
}

/** A child works where its parent does, and in the same way. Limits are its own, but for the budget over the tree. */
export function childOptions({ agent, setting }: Turn, type: AgentType, model: string | undefined): TurnOptions {
  const { cwd, mode, isolation, model: parentModel } = agent.history.options;
  return { cwd, mode, isolation, model: model ?? type.model ?? setting.config.subagentModel ?? parentModel };
}

export const withoutDelegation = (type: AgentType): AgentType => ({
  ...type,
  subagents: [],
  tools: type.tools.filter((name) => !['Agent', 'AgentSwarm'].includes(name)),
});

// What `Agent` and `AgentSwarm` share: who may start whom, with which model, and how a child is waited for.
import * as z from 'zod';
import type { AgentType } from '../../../shared/domain/agent-type.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import type { TurnOptions } from '../../../shared/domain/events.ts';
import { isSwarmId } from '../../../shared/domain/swarm.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { defaultsOf, withMirror } from '../../config/agent-types/options.ts';
import { DELEGATING_TOOLS } from '../../config/agent-types/whitelist.ts';
import { ourWord, TYPE_ALIASES } from '../../config/tool-aliases.ts';
import type { Answer } from '../../runtime/answer.ts';
import { reportOn } from '../../runtime/tasks.ts';
import type { Call } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';

const DEFAULT_SUBAGENT = 'coder';
const CHOICES_SHOWN = 60;

/** Some models fill every parameter, and mean nothing by an empty one. */
export const optionalName = z
  .string()
  .transform((name) => name.trim() || undefined)
  .optional();

export const canDelegate = (type: AgentType): boolean => type.subagents.length > 0;

/** The types that this turn may start. None at the depth limit, or for a type that lists none. */
export function startableTypes({ agent, setting }: Turn): AgentType[] {
  const { subagents } = agent.history.type;
  if (agent.lineage.filter(({ id }) => !isSwarmId(id)).length > setting.config.limits.maxDepth) return [];
  return [...setting.types.values()].filter((type) =>
    subagents === '*' ? !canDelegate(type) : subagents.includes(type.name),
  );
}

/** The daemon's own lock on nesting, which holds whatever a worker was offered. */
export const subagentType = (turn: Turn, wanted: string | undefined): AgentType =>
  chooseType(startableTypes(turn), wanted);

export function chooseType(types: AgentType[], wanted: string | undefined): AgentType {
  // Where there is one choice, it need not be named.
  const name = wanted ?? (types.length === 1 ? types[0]?.name : undefined) ?? DEFAULT_SUBAGENT;
  if (types.length === 0)
    throw new AgentdError('refused', 'You cannot start agents at this depth. Do the work yourself.');
  const named = (wanted = '') => types.find((candidate) => candidate.name.toLowerCase() === wanted.toLowerCase());
  const type = named(name) ?? named(ourWord(name, Object.keys(TYPE_ALIASES), TYPE_ALIASES));
  if (type) return type;
  const choices = types.slice(0, CHOICES_SHOWN).map((choice) => choice.name);
  throw new AgentdError(
    'unknown',
    `You cannot start a "${oneLine(name, 60)}" agent. Choose subagent_type from: ${choices.join(', ')}.`,
  );
}

/** A child works where its parent does, and in the same way. Limits are its own, but for the budget over the tree. */
export function childOptions({ agent, setting }: Turn, type: AgentType, model: string | undefined): TurnOptions {
  const { cwd, mode, isolation, agentFiles, model: parentModel } = agent.history.options;
  const defaults = defaultsOf(type, setting.config.subagentModel);
  return withMirror({
    cwd,
    mode,
    isolation,
    agentFiles,
    ...defaults,
    model: model ?? defaults.model ?? parentModel,
  });
}

/** The type of a fork, which works where its parent does. */
export const withoutDelegation = (type: AgentType): AgentType => ({
  ...type,
  subagents: [],
  worktree: undefined,
  tools: type.tools.filter((name) => !DELEGATING_TOOLS.includes(name)),
});

/** The id, if it is of an agent that this one started. */
export function ownAgent({ agent: { history }, services }: Turn, id: string): string {
  if (history.tasks.get(id)?.kind === 'agent' && services.registry.catalog.has(id)) return id;
  const own = [...history.tasks.values()].filter((task) => task.kind === 'agent' && task.id !== id).slice(-20);
  const choices = own.map((task) => `${task.id} (${task.description})`).join(', ') || 'none';
  throw new AgentdError('unknown', `You have no agent "${oneLine(id, 40)}" to resume. Your latest agents: ${choices}.`);
}

export function awaitChild(child: Turn, { turn, maxChars }: Call): Promise<Answer> {
  const { agent, services, setting } = turn;
  // Held, so that its result can be counted without reading its files again.
  return services.registry.use(child.agent.id, async ({ id }) => {
    const failure = await turn.waitFor(
      child.done.then(
        () => null,
        (error: Error) => error,
      ),
    );
    const task = agent.history.tasks.get(id);
    if (failure || !task) return { content: failure?.message ?? '', isError: true, reports: [id] };
    return reportOn(services.registry, agent, task, {
      resultChars: setting.config.limits.summaryMaxChars,
      totalChars: maxChars,
    });
  });
}

import { AgentdError } from '../../shared/domain/errors.ts';
import type { TurnOptions } from '../../shared/domain/events.ts';
import { type AgentRecord, isRunning } from '../../shared/domain/record.ts';
import { isSwarmId } from '../../shared/domain/swarm.ts';
import { stricterMode } from '../config/agent-types/restraints.ts';
import { resolveModel } from '../config/models.ts';
import { runTurn } from '../drivers/agent/driver.ts';
import type { Agent } from '../journal/agent.ts';
import type { NewAgent } from '../journal/registry.ts';
import { describeStorageError } from '../journal/storage-error.ts';
import type { Services, Setting } from './services.ts';
import { Turn } from './turn.ts';

export interface Start {
  background: boolean;
  /** The parent's call that asked for it. */
  call?: { step: number; index: number };
  /** The swarm that starts it. */
  within?: string;
  /** What its turn does, if that is not to run a worker. */
  run?: (turn: Turn) => Promise<AgentRecord>;
  /** Called when the agent exists and is about to run. */
  prepare?: (agent: Agent) => void;
}

/** Nothing here is asynchronous, so an agent is running before anyone else can look at it. */
export function startAgent(services: Services, setting: Setting, spec: NewAgent, start: Start): Turn {
  checkCanStart(services, setting, spec.options);
  const prompt = spec.plan ? null : spec.prompt;
  return beginTurn(services, setting, services.registry.create(spec), prompt, spec.options, start);
}

export function resumeAgent(
  services: Services,
  setting: Setting,
  agent: Agent,
  { prompt, options, ...start }: Start & { prompt: string | null; options: TurnOptions },
): Turn {
  if (isRunning(agent.record)) {
    throw new AgentdError('conflict', `${agent.id} is already running. Wait for it to end, or stop it first.`);
  }
  if (services.registry.loaded(agent.id) !== agent) throw new AgentdError('unknown', `${agent.id} has been removed.`);
  checkCanStart(services, setting, options);
  try {
    services.registry.catalog.markRunning(agent.id);
  } catch (error) {
    throw new AgentdError('unavailable', describeStorageError(error));
  }
  return beginTurn(services, setting, agent, prompt, options, start);
}

function checkCanStart(services: Services, { config, env }: Setting, options: TurnOptions): void {
  if (services.closing.aborted) throw new AgentdError('unavailable', 'The daemon is stopping. Try again in a moment.');
  resolveModel(config, env, options.model);
}

function beginTurn(
  services: Services,
  setting: Setting,
  agent: Agent,
  prompt: string | null,
  options: TurnOptions,
  { background, call, within, prepare, run = runTurn }: Start,
): Turn {
  const { id, description } = agent.record;
  services.registry.hold(agent);
  prepare?.(agent);
  // A child that a person resumes has no call to answer, so its parent hears of it as of background work.
  const task = { id, description, background: background || !call, step: -1, index: -1, ...call, within };
  agent.caller?.write({ type: 'task.started', task: { kind: isSwarmId(id) ? 'swarm' : 'agent', ...task } });
  const { mode, reasoningEffort } = agent.history.type;
  agent.write({
    type: 'turn.started',
    prompt,
    background,
    options: { ...options, mode: stricterMode(options.mode, mode) },
  });
  agent.announce({ type: 'snapshot', record: agent.record });
  const model = resolveModel(setting.config, setting.env, options.model);
  return new Turn(services, setting, agent, reasoningEffort ? { ...model, reasoningEffort } : model, run);
}

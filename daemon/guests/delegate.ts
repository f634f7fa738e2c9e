// A guest's `Agent` and `AgentSwarm`. What they start is the root of a session, and is treated as a subagent.
import type * as z from 'zod';
import type { AgentType } from '../../shared/domain/agent-type.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import type { TurnOptions } from '../../shared/domain/events.ts';
import { isSwarmId } from '../../shared/domain/swarm.ts';
import { onlyItemIn } from '../../shared/domain/template.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { defaultsOf } from '../config/agent-types/options.ts';
import { resolveModel } from '../config/models.ts';
import { runSwarm } from '../drivers/swarm/driver.ts';
import { type agentTool, deadlineOf } from '../features/delegation/agent.ts';
import { type agentSwarmTool, findFault } from '../features/delegation/agent-swarm.ts';
import { canDelegate, chooseType } from '../features/delegation/parent.ts';
import type { SwarmPlan } from '../journal/swarm-plan.ts';
import { isAbout, matchesText, parseRule } from '../policy/rules.ts';
import { resumeAgent, startAgent } from '../runtime/launch.ts';
import type { Turn } from '../runtime/turn.ts';
import { type Guest, ownTask } from './guest.ts';

export const guestTypes = ({ setting }: Guest): AgentType[] =>
  [...setting.types.values()].filter((type) => !canDelegate(type));

export const modelFor = ({ setting, options }: Guest, type: AgentType): string | undefined =>
  defaultsOf(type, setting.config.subagentModel).model ?? options.model;

export async function delegate(guest: Guest, args: z.output<typeof agentTool.parameters>): Promise<Turn> {
  const { services, setting } = guest;
  const { prompt, run_in_background: background } = args;
  if (args.fork) throw new AgentdError('refused', 'Your conversation cannot be forked. Call Agent without fork.');
  if (args.resume) {
    return services.registry.use(await ownAgent(guest, args.resume), (agent) => {
      const { options: kept, type } = agent.history;
      const options = { ...kept, ...permissionsOf(guest), model: args.model ?? kept.model };
      return resumeAgent(services, setting, agent, {
        background,
        prompt,
        options: { ...options, ...deadlineOf(guest, type, args) },
      });
    });
  }
  const type = allowedType(guest, 'Agent', args.subagent_type);
  if (background && !type.background)
    throw new AgentdError('refused', `A ${type.name} agent cannot run in the background. Leave out run_in_background.`);
  const options = { ...optionsOf(guest, type, args.model), ...deadlineOf(guest, type, args) };
  const identity = { description: oneLine(args.description || prompt, 80), guest: guest.folder };
  return startAgent(services, setting, { parent: null, type, options, prompt, identity }, { background });
}

export async function delegateSwarm(guest: Guest, args: z.output<typeof agentSwarmTool.parameters>): Promise<Turn> {
  const { services, setting } = guest;
  const fault = findFault(args);
  if (fault) throw new AgentdError('usage', `${fault} Nothing was started.`);
  const type = allowedType(guest, 'AgentSwarm', args.subagent_type);
  const resumes: SwarmPlan['resumes'] = [];
  for (const [given, prompt] of Object.entries(args.resume_agent_ids)) {
    const { id, model } = await services.registry.record(await ownAgent(guest, given));
    if (services.turns.has(id))
      throw new AgentdError('conflict', `${id} is still running, so nothing was started. Leave it out.`);
    resumes.push({ id, prompt, model: resolveModel(setting.config, setting.env, args.model ?? model).name });
  }
  const spec = {
    parent: null,
    type,
    options: optionsOf(guest, type, args.model),
    prompt: args.prompt_template,
    identity: { description: oneLine(args.description || args.prompt_template, 80), guest: guest.folder },
    plan: { template: onlyItemIn(args.prompt_template), items: args.items, resumes },
  };
  return startAgent(services, setting, spec, { background: false, run: runSwarm });
}

async function ownAgent(guest: Guest, given: string): Promise<string> {
  const { id } = await ownTask(guest, given);
  if (!isSwarmId(id)) return id;
  throw new AgentdError('usage', `${id} is a swarm. To continue its members, call AgentSwarm with resume_agent_ids.`);
}

/** Whether to ask before a guest's call is its host's affair, but deny rules hold. */
function allowedType(guest: Guest, tool: string, wanted: string | undefined): AgentType {
  const type = chooseType(guestTypes(guest), wanted);
  const denial = [...guest.setting.config.permissions.deny, ...(guest.options.deny ?? [])]
    .flatMap((text) => parseRule(text) ?? [])
    .find((rule) => isAbout(rule, tool) && matchesText(rule.pattern?.toLowerCase() ?? '*', type.name.toLowerCase()));
  if (denial) throw new AgentdError('refused', `The user's rule ${denial.text} forbids this.`);
  return type;
}

const permissionsOf = ({ setting, options: { mode, allow, deny, onAsk } }: Guest) => ({
  mode: mode ?? setting.config.permissions.mode,
  allow,
  deny,
  onAsk,
});

function optionsOf(guest: Guest, type: AgentType, model: string | undefined): TurnOptions {
  const { config, env } = guest.setting;
  return {
    cwd: guest.folder,
    isolation: 'process',
    agentFiles: guest.options.agentFiles,
    ...permissionsOf(guest),
    ...defaultsOf(type),
    model: resolveModel(config, env, model ?? modelFor(guest, type)).name,
  };
}

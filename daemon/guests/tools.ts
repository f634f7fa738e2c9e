// The five tools of a guest, with the parameters and descriptions that a parent gets. No call waits for an agent.
import type * as z from 'zod';
import { AgentdError } from '../../shared/domain/errors.ts';
import { killed } from '../../shared/domain/record.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { GuestAnswer, GuestTool } from '../../shared/protocol/mcp-callers.ts';
import { modelChoices } from '../config/models.ts';
import { parseArguments } from '../drivers/agent/arguments.ts';
import { translateArguments } from '../drivers/agent/replies/translate.ts';
import { present } from '../drivers/agent/toolbox.ts';
import { agentTool } from '../features/delegation/agent.ts';
import { agentSwarmTool } from '../features/delegation/agent-swarm.ts';
import { describeAgentTool } from '../features/delegation/description.ts';
import { taskListTool, taskOutputTool, taskStopTool } from '../features/delegation/tasks.ts';
import type { Offer, Tool } from '../runtime/tool.ts';
import { delegate, delegateSwarm, guestTypes, modelFor } from './delegate.ts';
import { type Guest, ownTask } from './guest.ts';
import { listTasks, stateOf } from './tasks.ts';

const adapt = <Schema extends z.ZodObject>(
  tool: Tool<Schema>,
  run: (guest: Guest, args: z.output<Schema>) => Promise<GuestAnswer>,
) => ({ tool: tool as Tool, run: run as (guest: Guest, args: unknown) => Promise<GuestAnswer> });

const TOOLS = [
  adapt(agentTool, async (guest, args) =>
    stateOf(guest, (await delegate(guest, args)).agent.id, args.run_in_background ? 0 : null),
  ),
  adapt(agentSwarmTool, async (guest, args) => stateOf(guest, (await delegateSwarm(guest, args)).agent.id, null)),
  adapt(taskListTool, (guest, { active_only, limit }) => listTasks(guest, active_only, limit)),
  adapt(taskOutputTool, async (guest, { task_id, block, timeout }) =>
    stateOf(guest, (await ownTask(guest, task_id)).id, block ? timeout * 1000 : 0),
  ),
  adapt(taskStopTool, async (guest, { task_id, reason }) => {
    const { id } = await ownTask(guest, task_id);
    const turn = guest.services.turns.get(id);
    turn?.stop(killed('parent', `Its parent stopped it${reason ? `: ${oneLine(reason, 300)}` : '.'}`));
    await turn?.done;
    return { ...(await stateOf(guest, id, 0)), isError: false };
  }),
];

const enabled = ({ setting }: Guest) => TOOLS.filter(({ tool }) => !setting.config.disabledTools.includes(tool.name));

export function guestTools(guest: Guest): GuestTool[] {
  const { config } = guest.setting;
  const models = modelChoices(config).length > 1 ? modelChoices(config) : [];
  const without = models.length > 0 ? ['fork'] : ['fork', 'model'];
  const types = guestTypes(guest).map((type) => ({
    ...type,
    model: modelFor(guest, type) ?? config.defaultModel ?? 'default',
    tools: type.tools.filter((name) => !config.disabledTools.includes(name)),
  }));
  // Nothing can wake a guest's model, so what a parent is told of background work would be false.
  const offers: Record<string, Offer> = {
    Agent: { without, description: describeAgentTool({ types, models, background: false, fork: false }) },
    AgentSwarm: { without },
    TaskList: { description: 'Lists the agents and swarms that were started in this folder, newest first.' },
    TaskOutput: {
      description:
        "Gives a task's result, or its progress while it runs. A call of Agent or AgentSwarm that takes long, or has run_in_background, returns a task_id instead of a result. You are not told when that task ends: collect it here, with block.",
    },
  };
  return enabled(guest).map(({ tool }) => present(tool, offers[tool.name] ?? {}));
}

export function callAsGuest(guest: Guest, name: string, args: Record<string, unknown>): Promise<GuestAnswer> {
  const found = enabled(guest).find(({ tool }) => tool.name === name);
  if (found)
    return found.run(guest, parseArguments(found.tool, JSON.stringify(translateArguments(args, found.tool)), false));
  const names = enabled(guest).map(({ tool }) => tool.name);
  throw new AgentdError('unknown', `There is no tool "${oneLine(name, 60)}". Choose from: ${names.join(', ')}.`);
}

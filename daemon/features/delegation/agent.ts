import * as z from 'zod';
import type { AgentType } from '../../../shared/domain/agent-type.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { note } from '../../../shared/domain/notes.ts';
import { DELEGATING_TOOLS } from '../../config/agent-types/whitelist.ts';
import { hasVision, modelChoices } from '../../config/models.ts';
import { type FirstTurn, launch, optionsFor } from '../../runtime/launch.ts';
import { promptText } from '../../runtime/prompts.ts';
import { unavailable } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';
import { describeAgentTool, describeBriefly } from './description.ts';
import {
  checkByModel,
  checkMayUseBackground,
  chooseType,
  defineDelegationTool,
  optionalCheck,
  optionalName,
  type Parent,
} from './parent.ts';

const parameters = z.object({
  description: z.string().optional().describe('3 to 5 words, shown to the user'),
  prompt: z.string().trim().min(1).describe('The whole task'),
  subagent_type: optionalName.describe('Default: coder'),
  model: optionalName,
  resume: optionalName.describe('The agent_id of an earlier agent to continue'),
  run_in_background: z.boolean().default(false),
  timeout: z.number().min(30).max(3600).optional().describe('Seconds after which it is stopped'),
  fork: z.boolean().default(false),
  verify: optionalCheck.describe('A command that must pass when it answers, or it is sent back'),
});
type Args = z.output<typeof parameters>;

export const agentTool = defineDelegationTool({
  name: 'Agent',
  description: 'Hands a task to a subagent.',
  parameters,
  concurrent: true,
  effect: 'none',

  async subjects({ resume, fork, subagent_type }, parent) {
    if (resume) return [(await parent.ownAgent(resume)).type];
    return [fork && parent.node ? parent.node.record.type : chooseType(parent, subagent_type).name];
  },

  offer(parent) {
    const { types, run, canUseBackground, isNotified } = parent;
    if (types.length === 0) return null;
    const models = modelChoices(run.config);
    const available = {
      run_in_background: canUseBackground,
      fork: run.config.allowFork && !!parent.node,
      model: models.length > 1,
    };
    return {
      description: describeAgentTool({
        types: types.map((type) => asItWouldRun(type, parent)),
        models: available.model ? models : [],
        background: canUseBackground && isNotified,
        fork: available.fork,
      }),
      briefDescription: describeBriefly(types),
      without: unavailable(available),
    };
  },

  async run(args, parent) {
    const { run_in_background: background } = args;
    checkMayUseBackground(parent, background);
    const child = args.resume ? await resumeChild(parent, args.resume, args) : launch(parent, specOf(parent, args));
    return parent.resultFor(child, background);
  },
});

/** With the model that it would get, and without the tools that it would not. */
function asItWouldRun(type: AgentType, parent: Parent): AgentType {
  const { config, skills } = parent.run;
  const { model = config.defaultModel ?? 'default' } = optionsFor(parent, { type });
  const withheld = [
    ...config.disabledTools,
    ...unavailable({
      ReadMediaFile: hasVision(config, model),
      Skill: skills.list.some(({ offered }) => offered),
      WebSearch: !!config.search,
    }),
  ];
  return { ...type, model, tools: type.tools.filter((name) => !withheld.includes(name)) };
}

function specOf(parent: Parent, args: Args): FirstTurn {
  const { node, run } = parent;
  const forkOf = args.fork ? node : undefined;
  if (args.fork && !node)
    throw new AgentdError('refused', 'Your conversation cannot be forked. Call Agent without fork.');
  if (args.fork && !run.config.allowFork) throw new AgentdError('refused', 'Forking is off. Call Agent without fork.');
  const type = forkOf ? forkType(forkOf.history.type) : chooseType(parent, args.subagent_type);
  // A fork keeps its parent's model, which has its history cached.
  const model = args.model ?? forkOf?.record.model;
  return {
    type,
    forkOf,
    prompt: forkOf ? `${note(promptText('fork'))}\n\n${args.prompt}` : args.prompt,
    description: args.description || args.prompt,
    background: args.run_in_background,
    options: { ...(model && { model }), ...checkByModel(args.verify), timeoutMs: timeoutOf(parent, type, args) },
  };
}

async function resumeChild(parent: Parent, id: string, args: Args): Promise<Turn> {
  if (args.fork)
    throw new AgentdError('usage', 'resume continues an agent and fork starts a new one. Pass only one of them.');
  return parent.services.registry.use((await parent.ownAgent(id)).id, (child) => {
    const { type, options: kept } = child.history;
    const options = {
      ...parent.permissions,
      ...checkByModel(args.verify),
      model: args.model ?? kept.model,
      timeoutMs: timeoutOf(parent, type, args),
    };
    return launch(parent, { resume: child, prompt: args.prompt, background: args.run_in_background, options });
  });
}

/** A fork works where its parent does, and neither delegates nor has its parent's check. */
const forkType = (type: AgentType): AgentType => ({
  ...type,
  subagents: [],
  worktree: undefined,
  verify: undefined,
  protect: undefined,
  tools: type.tools.filter((name) => !DELEGATING_TOOLS.includes(name)),
});

/** A model can only shorten it. */
function timeoutOf({ run }: Parent, { timeoutMs }: AgentType, { timeout }: Args): number | undefined {
  return timeout ? Math.min(timeout * 1000, timeoutMs ?? run.config.limits.subagentTimeoutMs) : timeoutMs;
}

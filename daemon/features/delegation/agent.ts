import * as z from 'zod';
import type { AgentType } from '../../../shared/domain/agent-type.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { note } from '../../../shared/domain/notes.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { hasVision, modelChoices } from '../../config/models.ts';
import { copyConversation } from '../../drivers/agent/fork.ts';
import { resumeAgent, type Start, startAgent } from '../../runtime/launch.ts';
import { promptText } from '../../runtime/prompts.ts';
import { canUseBackground, defineDaemonTool, unavailable } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';
import { describeAgentTool, describeBriefly } from './description.ts';
import {
  awaitChild,
  childOptions,
  optionalName,
  ownAgent,
  startableTypes,
  subagentType,
  withoutDelegation,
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
});
type Args = z.output<typeof parameters>;

export const agentTool = defineDaemonTool({
  name: 'Agent',
  description: 'Hands a task to a subagent.',
  parameters,
  concurrent: true,
  effect: 'none',
  subject: (args) => args.subagent_type ?? 'coder',

  offer(turn) {
    const types = startableTypes(turn);
    if (types.length === 0) return null;
    const { config } = turn.setting;
    const models = modelChoices(config);
    const available = { run_in_background: canUseBackground(turn), fork: config.allowFork, model: models.length > 1 };
    return {
      description: describeAgentTool({
        types: types.map((type) => {
          const { model } = childOptions(turn, type, undefined);
          const withheld = [...config.disabledTools, ...(hasVision(config, model) ? [] : ['ReadMediaFile'])];
          if (!turn.setting.skills.list.some(({ offered }) => offered)) withheld.push('Skill');
          if (!config.search) withheld.push('WebSearch');
          return { ...type, model, tools: type.tools.filter((name) => !withheld.includes(name)) };
        }),
        models: available.model ? models : [],
        background: available.run_in_background,
        fork: available.fork,
      }),
      briefDescription: describeBriefly(types),
      without: unavailable(available),
    };
  },

  async run(args, call) {
    const { turn, index } = call;
    const start = { background: args.run_in_background, call: { step: turn.agent.record.steps, index } };
    if (start.background && !canUseBackground(turn)) {
      throw new AgentdError(
        'refused',
        'You cannot run agents in the background. Call Agent without run_in_background.',
      );
    }
    const child = args.resume ? await resumeChild(turn, args.resume, args, start) : startChild(turn, args, start);
    return start.background ? { content: acknowledge(child.agent.id) } : awaitChild(child, call);
  },
});

function startChild(turn: Turn, args: Args, start: Start): Turn {
  const { agent: parent, services, setting } = turn;
  if (args.fork && !setting.config.allowFork)
    throw new AgentdError('refused', 'Forking is off. Call Agent without fork.');
  const type = args.fork ? withoutDelegation(parent.history.type) : subagentType(turn, args.subagent_type);
  if (start.background && !type.background) {
    throw new AgentdError('refused', `A ${type.name} agent cannot run in the background. Leave out run_in_background.`);
  }
  // A fork keeps its parent's model, which has its history cached.
  const model = args.model ?? (args.fork ? parent.record.model : undefined);
  const spec = {
    parent,
    type,
    options: { ...childOptions(turn, type, model), ...deadlineOf(turn, type, args) },
    prompt: args.fork ? `${note(promptText('fork'))}\n\n${args.prompt}` : args.prompt,
    identity: { description: oneLine(args.description || args.prompt, 80), ...(args.fork && { forkOf: parent.id }) },
  };
  const prepare: Start['prepare'] = args.fork ? (fork) => copyConversation(parent, fork) : undefined;
  return startAgent(services, setting, spec, { ...start, prepare });
}

function resumeChild(turn: Turn, id: string, args: Args, start: Start): Promise<Turn> {
  const { agent: parent, services, setting } = turn;
  if (args.fork)
    throw new AgentdError('usage', 'resume continues an agent and fork starts a new one. Pass only one of them.');
  return services.registry.use(ownAgent(turn, id), (child) => {
    const { timeoutMs, ...kept } = child.history.options;
    const options = {
      ...kept,
      mode: parent.record.mode,
      model: args.model ?? kept.model,
      ...deadlineOf(turn, child.history.type, args),
    };
    return resumeAgent(services, setting, child, { ...start, prompt: args.prompt, options });
  });
}

/** A model can only shorten it. */
export function deadlineOf(
  { setting }: Pick<Turn, 'setting'>,
  { timeoutMs }: AgentType,
  { timeout }: Args,
): { timeoutMs?: number } {
  const longest = timeoutMs ?? setting.config.limits.subagentTimeoutMs;
  return { timeoutMs: timeout ? Math.min(timeout * 1000, longest) : timeoutMs };
}

const acknowledge = (id: string): string =>
  [
    `task_id: ${id}`,
    `agent_id: ${id}`,
    'status: running_background',
    'automatic_notification: true',
    'next_step: Go on with other work, or end your reply. You will be given its result when it ends, so do not poll.',
    `resume_hint: Once it has ended, call Agent with resume="${id}" to follow up.`,
  ].join('\n');

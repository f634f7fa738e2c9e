import * as z from 'zod';
import { checkMayReplace } from '../../../shared/domain/check.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { onlyItemIn, promptMeasure } from '../../../shared/domain/template.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { MAX_PROMPT_CHARS } from '../../../shared/protocol/version.ts';
import { modelChoices, resolveModel } from '../../config/models.ts';
import type { SwarmPlan } from '../../journal/agent-files.ts';
import { launch } from '../../runtime/launch.ts';
import { unavailable } from '../../runtime/tool.ts';
import {
  checkByModel,
  checkMayUseBackground,
  chooseType,
  defineDelegationTool,
  optionalCheck,
  optionalName,
  type Parent,
} from './parent.ts';

const MAX_MEMBERS = 128;

const parameters = z.object({
  description: z.string().optional().describe('3 to 5 words, shown to the user'),
  subagent_type: optionalName.describe('As for Agent. Default: coder'),
  prompt_template: z.string().default('').describe('The whole task, with {{item}} where each item goes'),
  items: z.array(z.string()).default([]),
  resume_agent_ids: z
    .record(z.string(), z.string())
    .default({})
    .describe('Earlier agents to continue: agent_id to prompt'),
  model: optionalName,
  verify: optionalCheck.describe('As for Agent. May hold {{item}}'),
  run_in_background: z.boolean().default(false),
});
type Args = z.output<typeof parameters>;

export const agentSwarmTool = defineDelegationTool({
  name: 'AgentSwarm',
  description: `Runs one subagent for each item, from 2 to ${MAX_MEMBERS}, and returns a row for each when all have ended. Use it when the same task applies to many independent things, such as files or modules; for a few different tasks, use Agent. Each prompt must stand alone, no two may be equal, and no two members may edit one file. The rows share a fixed size, so ask for short reports. It must be the only call in its reply.`,
  parameters,
  concurrent: false,
  exclusive: true,
  effect: 'swarm',

  async subjects({ items, subagent_type, resume_agent_ids }, parent) {
    // An id that is not its own is refused by `run`.
    const resumed = await Promise.allSettled(Object.keys(resume_agent_ids).map((id) => parent.ownAgent(id)));
    const types = resumed.flatMap((agent) => (agent.status === 'fulfilled' ? agent.value.type : []));
    return [...new Set([...(items.length > 0 ? [chooseType(parent, subagent_type).name] : []), ...types])];
  },

  offer({ types, run, canUseBackground }) {
    const available = { model: modelChoices(run.config).length > 1, run_in_background: canUseBackground };
    return types.length > 0 ? { without: unavailable(available) } : null;
  },

  async run(args, parent) {
    const { run_in_background: background } = args;
    checkMayUseBackground(parent, background);
    const swarm = launch(parent, {
      type: chooseType(parent, args.subagent_type),
      prompt: args.prompt_template,
      description: args.description || undefined,
      background,
      options: { ...(args.model && { model: args.model }), ...checkByModel(args.verify && onlyItemIn(args.verify)) },
      plan: await planFrom(parent, args),
    });
    parent.node?.setSwarmMode('tool');
    return parent.resultFor(swarm, background);
  },
});

async function planFrom(parent: Parent, args: Args): Promise<SwarmPlan> {
  const fault = findFault(args);
  if (fault) throw new AgentdError('usage', `${fault} Nothing was started.`);
  const { services, run } = parent;
  const resumes: SwarmPlan['resumes'] = [];
  for (const [given, prompt] of Object.entries(args.resume_agent_ids)) {
    const { id, model, item } = await parent.ownAgent(given);
    const { verify } = checkByModel(args.verify);
    if (verify) checkMayReplace(await services.registry.use(id, ({ history }) => history.options.verify), verify);
    if (item === undefined && args.verify?.includes('{{item}}'))
      throw new AgentdError(
        'usage',
        `${id} has no item to put in verify, so nothing was started. Resume it with Agent.`,
      );
    if (services.turns.has(id))
      throw new AgentdError('conflict', `${id} is still running, so nothing was started. Leave it out.`);
    if (resumes.some((other) => other.id === id))
      throw new AgentdError('usage', `${id} is named twice, so nothing was started. Give it one prompt.`);
    const { external } = await services.registry.use(id, ({ history }) => history.type);
    resumes.push({ id, prompt, model: external ? model : resolveModel(run.config, run.env, args.model ?? model).name });
  }
  return { template: onlyItemIn(args.prompt_template), items: args.items, resumes };
}

function findFault({ prompt_template: template, items, resume_agent_ids }: Args): string | undefined {
  const resumes = Object.values(resume_agent_ids);
  const total = items.length + resumes.length;
  if (total > MAX_MEMBERS)
    return `A swarm has at most ${MAX_MEMBERS} members, and this has ${total}. Group the items, or run several swarms in turn.`;
  if (resumes.length === 0 && items.length < 2) return 'A swarm needs at least 2 items. For one task, use Agent.';
  if (resumes.some((prompt) => !prompt.trim())) return 'Each agent in resume_agent_ids needs a prompt.';
  if (items.length > 0 && !template.includes('{{item}}')) return 'prompt_template must contain {{item}}.';
  const twice = items.find((item, index) => items.indexOf(item) < index);
  if (twice !== undefined) return `The item "${oneLine(twice, 60)}" is there twice. Make each item different.`;
  if (!template.replaceAll('{{item}}', '').trim() && items.some((item) => !item.trim()))
    return 'An item is empty, and so is its prompt. Leave it out.';
  if (items.map(promptMeasure(onlyItemIn(template))).some((length) => length > MAX_PROMPT_CHARS))
    return `A prompt would have over ${MAX_PROMPT_CHARS} characters. Name a file in it instead.`;
  return undefined;
}

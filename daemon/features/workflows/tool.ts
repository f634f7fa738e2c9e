// How a root agent writes and runs a workflow.
import * as z from 'zod';
import { formatDuration } from '../../../shared/domain/duration.ts';
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import { unframed } from '../../../shared/domain/notes.ts';
import type { Preview } from '../../../shared/domain/request.ts';
import { cutMiddle, oneLine } from '../../../shared/domain/truncate.ts';
import { totalTokens } from '../../../shared/domain/usage.ts';
import { listWorkflows } from '../../config/workflows.ts';
import { readWorkflowPlan } from '../../journal/agent-files.ts';
import { denialOf } from '../../policy/judge.ts';
import { rulesFor } from '../../policy/policy.ts';
import { type FirstTurn, type LaterTurn, launch, optionsFor } from '../../runtime/launch.ts';
import { policyOf } from '../../runtime/permissions.ts';
import { promptText } from '../../runtime/prompts.ts';
import { canUseBackground, defineDaemonTool, isWhitelisted, unavailable } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';
import { agentParent } from '../delegation/agent-parent.ts';
import { checkMayUseBackground, optionalName } from '../delegation/parent.ts';
import { planWorkflow, replan, type Starter } from './start.ts';

/** A script that a model wrote may loop, so it never runs without a budget. */
const DEFAULT_BUDGET_TOKENS = 10_000_000;
const LIST_CHARS = 3000;

const parameters = z.object({
  script: z.string().optional().describe('JavaScript, as the guide describes'),
  name: optionalName.describe('A saved workflow, instead of script'),
  // Some providers refuse a parameter that has no type.
  args: z.unknown().optional().meta({ type: 'string', description: 'JSON' }),
  budget_tokens: z.int().positive().optional(),
  resume: optionalName,
  retry: z.boolean().default(false),
  run_in_background: z.boolean().default(false),
});
type Args = z.output<typeof parameters>;

const wantsGuide = ({ script, name, resume }: Args): boolean => !script?.trim() && !name && !resume;

export const workflowTool = defineDaemonTool({
  name: 'Workflow',
  description:
    'Runs a script that takes many subagents through several stages, such as audit, fix, review and land. It costs much: use it when the user asks for a workflow, or one swarm cannot do the job. First call it with no arguments, for its guide and the saved workflows.',
  parameters,
  concurrent: false,
  effect: 'workflow',
  isHarmless: wantsGuide,

  // A script calls itself what it likes, so only a saved one has a name that a rule can trust.
  subjects: ({ name }) => (name ? [name] : []),

  offer(turn) {
    const mayFanOut = !['Agent', 'AgentSwarm'].some((name) => turn.run.config.disabledTools.includes(name));
    if (!mayFanOut || !turn.agent.isRoot || agentParent(turn).types.length === 0) return null;
    return { without: unavailable({ run_in_background: canUseBackground(turn) }) };
  },

  show: (args, { turn }) => withSpec(turn, args, (spec) => previewOf(turn, spec)),

  async run(args, call) {
    if (wantsGuide(args)) return { content: await guideFor(call.turn) };
    const parent = agentParent(call.turn, call);
    const child = await withSpec(call.turn, args, (spec) => launch(parent, spec));
    return parent.resultFor(child, args.run_in_background);
  },
});

/** Holds the run that is to be resumed, if there is one. */
async function withSpec<T>(turn: Turn, args: Args, use: (spec: FirstTurn | LaterTurn) => T | Promise<T>): Promise<T> {
  const { services, run, agent } = turn;
  const { script: text, name, resume: id, retry, budget_tokens: budgetTokens, run_in_background: background } = args;
  checkMayUseBackground(agentParent(turn), background);
  const denial = denialOf(rulesFor(policyOf(turn), 'AgentSwarm').deny, []);
  if (denial) throw new AgentdError('refused', denial.refusal);
  if (name && text?.trim()) throw new AgentdError('usage', 'Pass either script or name, and not both.');
  const request = { script: name ? { name } : text?.trim() ? { text } : undefined, args: valueOf(args.args) };
  if (!id) {
    const spec = await planWorkflow(run, { ...request, script: request.script ?? { text: '' } }, starterOf(turn));
    return use({ ...spec, background, options: { budgetTokens: budgetTokens ?? DEFAULT_BUDGET_TOKENS } });
  }
  if (agent.history.tasks.get(id)?.kind !== 'workflow')
    throw new AgentdError('unknown', `You started no workflow "${oneLine(id, 40)}". Copy the id from its result.`);
  const options = { mode: agent.record.mode, ...(budgetTokens && { budgetTokens }) };
  return services.registry.use(id, async (resume) =>
    use({ resume, newPlan: await replan(run, resume, request), retry, background, options }),
  );
}

/** Text that does not begin like a list or an object is itself the value. */
function valueOf(args: unknown): unknown {
  if (typeof args !== 'string') return args ?? undefined;
  try {
    return /^\s*[[{"]/.test(args) ? JSON.parse(args) : args || undefined;
  } catch (error) {
    throw new AgentdError('usage', `args is no valid JSON: ${messageOf(error)}`);
  }
}

function starterOf(turn: Turn): Starter {
  // A script's commands are no agent's, so a list of allowed ones would not hold for them.
  const mayRunAnything = isWhitelisted(turn, 'Bash') && !turn.agent.history.type.commands;
  return {
    subagents: agentParent(turn).types.map(({ name }) => name),
    tools: [...(mayRunAnything ? ['Bash'] : []), ...(isWhitelisted(turn, 'Edit', ['Write', 'Edit']) ? ['Edit'] : [])],
  };
}

async function previewOf(turn: Turn, spec: FirstTurn | LaterTurn): Promise<Preview> {
  const plan =
    'resume' in spec ? (spec.newPlan ?? (await readWorkflowPlan(spec.resume.record.dir))) : spec.workflow?.plan;
  const { budgetTokens = 0, timeoutMs = turn.run.config.limits.swarmTimeoutMs } = optionsFor(agentParent(turn), spec);
  const count = (tokens: number) => tokens.toLocaleString('en');
  const spent = 'resume' in spec ? `, of which it has spent ${count(totalTokens(spec.resume.record.treeUsage))}` : '';
  const lines = [
    `// Budget: ${count(budgetTokens)} tokens${spent}. Deadline: ${formatDuration(timeoutMs)}.`,
    plan?.args !== undefined && `// args: ${JSON.stringify(plan.args)}`,
    plan?.script,
  ];
  return { detail: lines.filter(Boolean).join('\n') };
}

async function guideFor(turn: Turn): Promise<string> {
  const { workflows } = await listWorkflows(turn.run.sources);
  const { subagents, tools } = starterOf(turn);
  const saved = workflows.map(({ name, description }) => `- ${name}: ${oneLine(description, 400)}`);
  return [
    promptText('workflow'),
    `Without budget_tokens, the budget is ${DEFAULT_BUDGET_TOKENS} tokens.`,
    `agentType is one of: ${oneLine([subagents].flat().join(', '), LIST_CHARS)}.`,
    !tools.includes('Bash') && 'Your scripts may not use sh() or verify.',
    !tools.includes('Edit') && 'Your scripts may not use merge().',
    `Saved workflows:\n${unframed(cutMiddle(saved.join('\n'), LIST_CHARS)) || '(none)'}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

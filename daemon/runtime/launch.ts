// The one way in which a turn begins, whoever asks for it.
import type { AgentType } from '../../shared/domain/agent-type.ts';
import type { Attachment } from '../../shared/domain/attachment.ts';
import { checkMayReplace } from '../../shared/domain/check.ts';
import { fillCommand } from '../../shared/domain/command-template.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import type { TaskStart, TurnOptions } from '../../shared/domain/events.ts';
import { note } from '../../shared/domain/notes.ts';
import {
  type AgentRecord,
  type Identity,
  type Isolation,
  isRunning,
  type NodeKind,
  type SwarmTrigger,
} from '../../shared/domain/record.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { checkBuild } from '../../shared/node/build.ts';
import { checkCanSwarm, defaultsOf } from '../config/agent-types/options.ts';
import { stricterMode } from '../config/agent-types/restraints.ts';
import { clusterSettingsOf } from '../config/cluster.ts';
import { hasModels, type Model, resolveModel } from '../config/models.ts';
import { checkOfType, checkTypeCanRun } from '../config/own-hooks.ts';
import { promptOf } from '../config/placeholders.ts';
import type { Agent } from '../journal/agent.ts';
import { saveWorkflowPlan, type WorkflowPlan } from '../journal/agent-files.ts';
import { describeStorageError } from '../journal/full-disk.ts';
import { finalAnswer, type History, openCalls } from '../journal/history.ts';
import type { NewAgent } from '../journal/registry.ts';
import { checkMaySpend } from './budget.ts';
import { checkExternalLaunch } from './external.ts';
import type { RunContext } from './run-context.ts';
import { supervise } from './supervise.ts';
import { type Services, Turn } from './turn.ts';

const DESCRIPTION_CHARS = 80;
const ANSWER_REJECTED = new Set<AgentRecord['reason']>([
  'verify',
  'invalid_result',
  'no_answer',
  'blocked',
  'max_steps',
]);

/** Whoever starts a turn: a client, an agent or an MCP caller through a tool, a swarm or a workflow. */
export interface Launcher {
  services: Services;
  run: RunContext;
  /** What a new node runs with, unless its type or the spec says otherwise. */
  defaults: Partial<TurnOptions> & { cwd: string };
  /** The node that a new one is placed under. */
  node?: Agent;
  /** The model's call that asks for it. */
  call?: Pick<TaskStart, 'step' | 'index'>;
  /** Of an MCP caller, the folder that it is known by. */
  mcpFolder?: string;
}

interface AnyTurn {
  options?: Partial<TurnOptions>;
  /** They come with the prompt, and have been admitted. */
  attachments?: Attachment[];
  background?: boolean;
  swarmMode?: SwarmTrigger;
  planMode?: boolean;
  /** Its place among the members of the swarm that launches it. */
  memberIndex?: number;
}

/** A `plan`, a `queue`, a `workflow` or a `command` makes it another kind of node than an agent. */
export interface FirstTurn extends AnyTurn, Pick<NewAgent, 'plan' | 'queue' | 'workflow' | 'command' | 'worksIn'> {
  type: AgentType;
  prompt: string;
  description?: string;
  identity?: Pick<Partial<Identity>, 'id' | 'index' | 'item' | 'phase' | 'rewoundTo'>;
  /** It begins with a copy of this agent's conversation. */
  forkOf?: Agent;
  /** What is copied, if not all that `forkOf` has now. */
  past?: History;
}

export interface LaterTurn extends AnyTurn {
  resume: Agent;
  /** Without one it is told to go on. */
  prompt?: string;
  /** It gets the launcher's defaults instead of keeping its own options. */
  resetsOptions?: boolean;
  /** For a workflow: what it is to do from now on, and whether its failed steps run again. */
  newPlan?: WorkflowPlan;
  retry?: boolean;
}

export type LaunchSpec = FirstTurn | LaterTurn;

/** No model reads it. It lets the node's commands run as an editing agent's would. */
export const typeWithoutModel = (name: NodeKind): AgentType => ({
  name,
  description: '',
  whenToUse: '',
  prompt: '',
  tools: ['Bash'],
  readOnly: false,
  model: null,
  subagents: [],
  background: true,
  source: 'builtin',
  origin: 'builtin',
  warnings: [],
});

/** Nothing here is asynchronous, so a node is running before anyone else can look at it. */
export function launch(launcher: Launcher, spec: LaunchSpec): Turn {
  const { services, run, node, call } = launcher;
  const { background = false, memberIndex, attachments } = spec;
  const { options, model } = checkLaunchNow(launcher, spec);
  const agent = 'resume' in spec ? reopen(services, spec) : create(launcher, spec, options);
  const { id, kind, description } = agent.record;
  const opening = openingOf(agent, spec.prompt);
  services.registry.hold(agent);

  if ('forkOf' in spec && spec.forkOf)
    copyConversation(run, spec.forkOf.record, spec.past ?? spec.forkOf.history, agent);
  if ('retry' in spec && spec.retry) agent.write({ type: 'steps.retried' });
  if (spec.swarmMode) agent.setSwarmMode(spec.swarmMode);
  if (spec.planMode !== undefined) agent.setPlanMode(spec.planMode);
  if (memberIndex !== undefined) node?.write({ type: 'member.started', index: memberIndex, id });
  const within = node && node.record.kind !== 'agent' ? node.id : undefined;
  // A child that a person resumes has no call to answer, so its parent hears of it as of background work.
  const task = { kind, id, description, background: background || !(call || within), ...call, within };
  agent.caller?.write({ type: 'task.started', task });
  agent.write({ type: 'turn.started', ...opening, attachments, background, options });
  agent.announce({ type: 'snapshot', record: agent.record });
  return new Turn({ services, run, agent }, model, supervise);
}

/** What the turn would run with, which for some nodes is no model. Throws if it cannot be launched so. */
export function checkLaunch(launcher: Launcher, spec: LaunchSpec): { options: TurnOptions; model?: Model } {
  const { config, env } = launcher.run;
  const type = 'resume' in spec ? spec.resume.history.type : spec.type;
  if (launcher.services.closing.aborted) throw daemonIsStopping();
  checkBuild();
  if ('resume' in spec && spec.resume.record.kind !== 'agent' && spec.prompt !== undefined) {
    throw new AgentdError(
      'usage',
      `${spec.resume.id} is a ${spec.resume.record.kind}, which takes no prompt. Leave it out, or resume one of its members.`,
    );
  }
  if ('resume' in spec && spec.resume.record.kind === 'shell') {
    const { id, swarmId } = spec.resume.record;
    throw new AgentdError('usage', `${id} is a command of a workflow. Use: agentd resume ${swarmId} --retry`);
  }
  if (
    spec.background &&
    !type.background &&
    spec.memberIndex === undefined &&
    launcher.node?.record.kind !== 'workflow'
  ) {
    const option = launcher.call || launcher.mcpFolder ? 'run_in_background' : '--detach';
    throw new AgentdError('usage', `A ${type.name} agent cannot run in the background. Leave out ${option}.`);
  }
  if ('forkOf' in spec && spec.forkOf && (type.external ?? spec.forkOf.history.type.external))
    throw new AgentdError(
      'usage',
      'An external agent keeps its own conversation, which cannot be forked. Resume it, or start anew.',
    );
  if (spec.swarmMode) checkCanSwarm(type);
  checkTypeCanRun(launcher.run, type);
  const options = optionsFor(launcher, spec);
  if ('plan' in spec && options.verify?.command.includes('{{'))
    for (const item of spec.plan?.items ?? []) fillCommand(options.verify.command, item);
  if (options.isolation === 'remote') clusterSettingsOf(config, env);
  if (kindOf(spec) === 'merge' || kindOf(spec) === 'shell') return { options: { ...options, model: '' } };
  const mode = stricterMode(options.mode, type.mode);
  if (type.external) {
    const own = { model: '', ...options, mode };
    const resumed = 'resume' in spec ? spec.resume : undefined;
    checkExternalLaunch(launcher, type, own, { nodes: nodesOver(launcher, spec), resumed, planMode: spec.planMode });
    return { options: own };
  }
  const model =
    kindOf(spec) === 'workflow'
      ? modelOfWorkflow(launcher.run, options.model)
      : resolveModel(config, env, options.model);
  return {
    options: { ...options, model: model?.name ?? '', mode },
    model: model && type.reasoningEffort ? { ...model, reasoningEffort: type.reasoningEffort } : model,
  };
}

/** Where there are external agents, it can do without. */
function modelOfWorkflow({ config, env, types }: RunContext, wanted: string | undefined): Model | undefined {
  const hasNone = !wanted && !hasModels(config);
  return hasNone && [...types.values()].some(({ external }) => external)
    ? undefined
    : resolveModel(config, env, wanted);
}

/** With the one that is resumed. */
const nodesOver = ({ node }: Launcher, spec: LaunchSpec): Agent[] => [
  ...(node?.lineage ?? []),
  ...('resume' in spec ? spec.resume.lineage : []),
];

/** What was asked for, over what the node had before or else over its type's options and the launcher's. */
export function optionsFor(
  { run: { config, sources }, defaults, node, mcpFolder }: Launcher,
  spec: Omit<FirstTurn, 'prompt'> | LaterTurn,
): Omit<TurnOptions, 'model'> & { model?: string } {
  const isSubagent = node || mcpFolder || kindOf(spec) !== 'agent';
  const before =
    'resume' in spec
      ? spec.resetsOptions
        ? defaults
        : spec.resume.history.options
      : {
          ...defaults,
          // The launcher's model is one of agentd's.
          ...(spec.type.external && { model: '' }),
          ...defaultsOf(spec.type, isSubagent ? config.subagentModel : undefined),
          ...checkOfType(sources, spec.type),
        };
  checkMayReplace(before.verify, spec.options?.verify);
  const options = { mode: config.permissions.mode, isolation: 'process' as Isolation, ...before, ...spec.options };
  // A remote agent always has a worktree, which mirrors its runner's copy.
  return options.isolation === 'remote' && kindOf(spec) !== 'workflow' ? { ...options, worktree: true } : options;
}

export const daemonIsStopping = (): AgentdError =>
  new AgentdError('unavailable', 'The daemon is stopping. Try again in a moment.');

/** `checkLaunch` leaves out spending, so that a conversation can still be opened and read when no more may be spent. */
export function checkLaunchNow(launcher: Launcher, spec: LaunchSpec): ReturnType<typeof checkLaunch> {
  const { options, model } = checkLaunch(launcher, spec);
  const type = 'resume' in spec ? spec.resume.history.type : spec.type;
  if (model) checkMaySpend(launcher, model, options.budgetCost ?? type.budgetCost, nodesOver(launcher, spec));
  return { options, model };
}

function create({ services, node, mcpFolder }: Launcher, spec: FirstTurn, options: TurnOptions): Agent {
  const { prompt, description = prompt, forkOf } = spec;
  const identity = {
    kind: kindOf(spec),
    description: oneLine(description, DESCRIPTION_CHARS),
    ...spec.identity,
    ...(forkOf && { forkOf: forkOf.id }),
    ...(mcpFolder && { guest: mcpFolder }),
  };
  return services.registry.create({ ...spec, parent: node ?? null, options, identity });
}

function kindOf(spec: Omit<FirstTurn, 'prompt'> | LaterTurn): NodeKind {
  if ('resume' in spec) return spec.resume.record.kind;
  return spec.plan ? 'swarm' : spec.queue ? 'merge' : spec.workflow ? 'workflow' : spec.command ? 'shell' : 'agent';
}

function reopen({ registry }: Services, { resume: agent, newPlan }: LaterTurn): Agent {
  if (agent.record.activity === 'paused')
    throw new AgentdError('conflict', `${agent.id} is paused. \`agentd unpause ${agent.id}\` lets it go on.`);
  if (isRunning(agent.record)) {
    throw new AgentdError('conflict', `${agent.id} is already running. Wait for it to end, or stop it first.`);
  }
  if (registry.loaded(agent.id) !== agent) throw new AgentdError('unknown', `${agent.id} has been removed.`);
  try {
    if (newPlan) saveWorkflowPlan(agent.record.dir, newPlan);
    registry.index.markRunning(agent.id);
    return agent;
  } catch (error) {
    throw new AgentdError('unavailable', describeStorageError(error));
  }
}

/** What a turn begins with. Without a prompt, an agent is told to go on, unless it has yet to hear or deliver something. */
function openingOf({ record, history }: Agent, prompt: string | undefined): { prompt: string | null; isNote?: true } {
  if (record.kind !== 'agent') return { prompt: null };
  if (prompt !== undefined) return { prompt };
  if (record.status === 'completed') return { prompt: 'Go on, if anything is left to do.' };
  // A workflow's step may be stopped by anything that befalls the run, and must not be paid for again.
  const isStep = record.phase !== undefined;
  const wasCutShort = isStep ? !ANSWER_REJECTED.has(record.reason) : record.reason === 'interrupted';
  const isAnswerUndelivered = wasCutShort && finalAnswer(history.messages);
  if (history.inbox.length > 0 || isAnswerUndelivered) return { prompt: null };
  const text = `You were stopped (${record.reason ?? 'not started'}), and so was every process of yours. Go on with your task.`;
  return { prompt: note(text), isNote: true };
}

/** Gives a new agent a copy of another's conversation. The copy counts for none of its steps or tokens. */
function copyConversation(
  run: RunContext,
  record: AgentRecord,
  { messages, notes, type, promptCwd }: History,
  fork: Agent,
): void {
  // A fork of another type must be told what that type is told, such as that it is read-only.
  const retyped = (prompt: string) =>
    prompt.replace(promptOf(run, type, record), () => promptOf(run, fork.history.type, record));
  for (const message of messages) {
    if (message.role === 'system')
      fork.write({ type: 'message.system', content: retyped(message.content), cwd: promptCwd });
    else if (message.role === 'user')
      fork.write({
        type: 'message.user',
        content: message.content,
        image: message.image,
        attached: message.attached,
        taken: 0,
      });
    else if (message.role === 'assistant') fork.write({ type: 'message.assistant', message });
    else fork.write({ type: 'message.tool', message });
  }
  for (const [index, call] of openCalls(messages)) {
    fork.writeResult(index, call.name, {
      content: 'The conversation was forked here. This call belongs to the original.',
    });
  }
  // Such as that changes which it remembers have been undone.
  for (const text of notes) fork.write({ type: 'note.added', text });
}

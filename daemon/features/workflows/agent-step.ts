import { relative } from 'node:path';
import type { AgentType } from '../../../shared/domain/agent-type.ts';
import type { TurnOptions } from '../../../shared/domain/events.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { Work } from '../../../shared/protocol/script.ts';
import { resolveModel } from '../../config/models.ts';
import type { Agent } from '../../journal/agent.ts';
import { enforceBudgets } from '../../runtime/budget.ts';
import { checkLaunchNow, launch, type LaunchSpec } from '../../runtime/launch.ts';
import type { Turn } from '../../runtime/turn.ts';
import { workspaceOf } from '../../runtime/workspace.ts';
import { agentTool } from '../delegation/agent.ts';
import { forAgents } from '../delegation/agent-parent.ts';
import { checkCanMakeWorktree } from '../worktrees/plugin.ts';
import { typeFor } from './start.ts';
import {
  checkMayRunCommands,
  footprintOf,
  freeId,
  isInBackground,
  launcherOf,
  permitAs,
  type StepContext,
  type StepNode,
  type StepResult,
  type StepRunner,
  withAgent,
  withOwnerOf,
} from './step.ts';

type Context = StepContext<'agent'>;

const AGENT_TOOL = forAgents(agentTool);

/** The turns that have found their folder fit for worktrees. */
const checkedForWorktrees = new WeakSet<Turn>();

export const agentStep: StepRunner<'agent'> = async (context) => {
  const { turn, request, earlier } = context;
  if (request.verify) checkMayRunCommands(turn);
  // A crash may have come between recording the step and making its agent.
  const id = earlier?.id && turn.services.registry.index.has(earlier.id) ? earlier.id : request.resume?.id;
  return id ? withAgent(turn, id, (agent) => goOn(context, agent)) : startNew(context);
};

async function startNew(context: Context): Promise<StepResult> {
  const { turn, request, label, agentType } = context;
  const { prompt, phase, effort, isolation } = request;
  const type = typeFor(turn.run, turn.agent.history.type, request.agentType ?? agentType);
  const options = optionsOf(context, type);
  if (isolation) {
    if (!checkedForWorktrees.has(turn))
      await checkCanMakeWorktree(turn.services, turn.run.env, turn.agent.history.options.cwd);
    checkedForWorktrees.add(turn);
    options.worktree = true;
  }
  // A runner would give it a copy of its own.
  if (request.in) Object.assign(options, { worktree: false, isolation: 'process' });
  return withOwnerOf(turn, request.in, (worksIn) => {
    const identity = { id: freeId(turn, 'agent'), phase };
    const spec = { type: { ...type, reasoningEffort: effort ?? type.reasoningEffort }, prompt, description: label };
    if (worksIn && !type.readOnly) holdToCheckOf(worksIn, options);
    const node = { id: identity.id, turn: 1, worksIn: worksIn?.id };
    return runMember(context, { ...spec, options, identity, worksIn }, node);
  });
}

/** What a guest changes lands as its host's work, so it has to pass the same check. */
function holdToCheckOf({ history: { options: host } }: Agent, options: Partial<TurnOptions>): void {
  if (host.verify) options.verify ??= host.verify;
  if (host.protect) options.protect = [...new Set([...host.protect, ...(options.protect ?? [])])];
}

/** Continues an agent, with the step's prompt unless it has heard that already. */
async function goOn(context: Context, agent: Agent): Promise<StepResult> {
  const { turn, request, earlier, admission } = context;
  const { record, history } = agent;
  const askedIn = earlier?.turn ?? Infinity;
  const isUnheard = history.turn.number === askedIn && record.status === 'idle';
  const wasAsked = history.turn.number >= askedIn && !isUnheard;
  const node = { id: agent.id, turn: wasAsked ? askedIn : history.turn.number + 1 };
  // It may have ended just before a crash, or a person may have resumed it alone.
  const running = turn.services.turns.get(agent.id);
  if (wasAsked && (running || record.status === 'completed')) {
    context.begin(node);
    context.makeWay();
    if (running) await admission.admit(running);
    return endOf(turn, agent);
  }
  const options = optionsOf(context, history.type);
  if (request.resume && !request.model) delete options.model;
  return runMember(context, { resume: agent, prompt: wasAsked ? undefined : request.prompt, options }, node);
}

async function runMember(context: Context, spec: LaunchSpec, node: StepNode): Promise<StepResult> {
  const { turn, request, label, admission, waiting } = context;
  const { name, external } = 'resume' in spec ? spec.resume.history.type : spec.type;
  const args = { description: label, prompt: request.prompt, subagent_type: name };
  await permitAs(turn, AGENT_TOOL, args, `Agent ${label}`, [name]);
  const wanted = spec.options?.model ?? turn.agent.record.model;
  await admission.room(external ? undefined : resolveModel(turn.run.config, turn.run.env, wanted), waiting);
  enforceBudgets(turn);
  turn.signal.throwIfAborted();
  checkLaunchNow(launcherOf(turn), spec);
  context.begin(node);
  const member = launch(launcherOf(turn), { ...spec, background: isInBackground(turn) });
  const ended = admission.admit(member);
  context.makeWay();
  await ended;
  await member.done;
  return endOf(turn, member.agent);
}

function optionsOf({ turn, request }: Context, type: AgentType): Partial<TurnOptions> {
  const { options: ofRun, type: own } = turn.agent.history;
  const { schema, verify, verifyTries = ofRun.verifyTries, timeout } = request;
  const protect = [type.protect, type.readOnly ? [] : ofRun.protect, request.protect].flatMap((globs) => globs ?? []);
  return {
    mode: ofRun.mode,
    model: type.external
      ? ((request.model === 'inherit' ? undefined : request.model) ?? type.model ?? '')
      : (modelOf(turn, request.model) ?? type.model ?? ofRun.model),
    schema,
    ...(verify && { verify: { command: verify, by: own.subagents === '*' ? 'type' : 'model' } }),
    ...(verifyTries !== undefined && { verifyTries }),
    ...(protect.length > 0 && { protect: [...new Set(protect)] }),
    ...(timeout && { timeoutMs: timeout * 1000 }),
    ...(ofRun.maxSteps && { maxSteps: ofRun.maxSteps }),
  };
}

/** Scripts name models such as "sonnet", which mean nothing to another provider. */
function modelOf({ run: { config }, notes, agent }: Turn, name: string | undefined): string | undefined {
  const { model } = agent.record;
  if (!name || config.models.has(name) || name === config.defaultModel || name === model) return name;
  if (name !== 'inherit')
    notes.add(`The model "${oneLine(name, 60)}" is no alias in ${config.file}, so its agents got ${model}.`, {
      topic: 'models',
      most: 5,
    });
  return model;
}

function endOf({ services, run }: Turn, agent: Agent): StepResult {
  const { id, record, history } = agent;
  const ok = record.status === 'completed';
  const root = agent.worktreeOwners[0]?.record.worktree?.root ?? workspaceOf({ services, run, agent });
  const value: Work = {
    id,
    turn: history.turn.number,
    ok,
    result: !ok ? null : history.options.schema ? record.data : (record.result ?? ''),
    error: record.error,
    files: (record.changedFiles ?? []).map((path) => relative(root, path)),
  };
  return {
    value,
    ...footprintOf(agent),
    ...(ok ? { status: 'completed' } : { status: 'failed', error: record.error ?? '' }),
  };
}

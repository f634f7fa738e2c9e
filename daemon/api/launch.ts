// The methods by which a client starts a turn. Each only says what `launch` is to start.
import type { Attachment } from '../../shared/domain/attachment.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import type { TurnOptions } from '../../shared/domain/events.ts';
import { type AgentRecord, type Item, killed } from '../../shared/domain/record.ts';
import type { SwarmRecord } from '../../shared/domain/swarm.ts';
import { fieldOf, placeholdersOf, promptMeasure } from '../../shared/domain/template.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { Caller, Params, RunOptions } from '../../shared/protocol/api.ts';
import { MAX_PROMPT_CHARS } from '../../shared/protocol/version.ts';
import { loadConfig } from '../config/load.ts';
import { modelChoices, resolveModel } from '../config/models.ts';
import { checkQueueOptions, planQueue } from '../features/merge/queue/start.ts';
import { dryRun } from '../features/workflows/dry-run.ts';
import { planWorkflow, replan } from '../features/workflows/start.ts';
import { checkCanMakeWorktree } from '../features/worktrees/plugin.ts';
import { historyBefore } from '../journal/past.ts';
import { checkLaunch, launch, type Launcher, type LaunchSpec, optionsFor } from '../runtime/launch.ts';
import { loadRunContext, typeNamed } from '../runtime/run-context.ts';
import type { Services, Turn } from '../runtime/turn.ts';
import { gitOfDaemon } from '../runtime/workspace.ts';
import { admitAttachments } from './attachments.ts';
import type { Client, Methods } from './client.ts';
import { masked, maskerFor } from './mask.ts';
import { watch } from './watch.ts';

interface Asked {
  caller: Caller;
  options: RunOptions;
  watch?: boolean;
  attachments?: Attachment[];
  killOnExit?: boolean;
}

export function launchMethods(
  services: Services,
): Pick<
  Methods,
  'run' | 'swarm' | 'mergeQueue' | 'workflow' | 'dryRun' | 'resume' | 'fork' | 'preview' | 'mask' | 'models'
> {
  const { registry, gateway } = services;
  return {
    async run({ id, prompt, ...asked }, client) {
      const launcher = await launcherFor(services, asked, client);
      const type = typeNamed(launcher.run, asked.options.type ?? 'agent');
      return start(launcher, { ...turnOf(asked), type, prompt, identity: id ? { id } : {} }, asked, client);
    },

    async swarm({ template, items, concurrency, ...asked }, client) {
      checkItems(template, items);
      const launcher = await launcherFor(services, asked, client);
      const { background, options } = turnOf(asked);
      const spec = {
        type: typeNamed(launcher.run, asked.options.type ?? 'coder'),
        prompt: template,
        plan: { template, items, resumes: [] },
        background,
        options: { ...options, ...(concurrency && { concurrency }) },
      };
      return (await start(launcher, spec, asked, client)) as SwarmRecord;
    },

    async mergeQueue({ id, verify, branch, repair, ...asked }, client) {
      checkQueueOptions(asked.options);
      const request = { id: await registry.index.complete(id), verify, branch, repair };
      const spec = await planQueue(services, gitOfDaemon(services, asked.caller.env), request);
      const launcher = await launcherFor(services, asked, client, spec.options);
      const { background, options } = turnOf(asked);
      return start(launcher, { ...spec, background, options: { ...spec.options, ...options } }, asked, client);
    },

    async workflow({ script, args, ...asked }, client) {
      const launcher = await launcherFor(services, asked, client);
      const spec = await planWorkflow(launcher.run, { script, args, agentType: asked.options.type });
      const { agentType } = spec.workflow.plan;
      if (asked.options.model && launcher.run.types.get(agentType)?.external)
        throw new AgentdError(
          'usage',
          `A workflow's --model is not for external agents. Give ${agentType} its model in the script, or in an agent file that extends it.`,
        );
      return start(launcher, { ...turnOf(asked), ...spec }, asked, client);
    },

    async dryRun({ script, args, ...asked }, client) {
      const { run } = await launcherFor(services, asked, client);
      const context = { services, run, signal: AbortSignal.any([client.gone, services.closing]) };
      const { type: agentType, cwd = asked.caller.cwd, budgetTokens } = asked.options;
      return dryRun(context, { script, args, agentType }, { cwd, budgetTokens });
    },

    resume: ({ id, prompt, ...asked }, client) => resume(services, id, prompt, asked, client),

    fork: ({ id, prompt, before, ...asked }, client) =>
      registry.useByPrefix(id, async (original) => {
        const { history } = original;
        checkHasConversation(original.record, 'Fork one of its members.');
        const launcher = await launcherFor(services, asked, client, history.options);
        const named = asked.options.type;
        const type = named ? typeNamed(launcher.run, named) : history.type;
        const rewound = before && {
          past: await historyBefore(registry, original.id, before),
          identity: { rewoundTo: before },
        };
        const spec = { ...turnOf(asked), type, prompt, forkOf: original, ...rewound };
        // Only another type brings options of its own.
        if (!named) spec.options = { ...history.options, ...spec.options };
        if (original.worktreeOwners.length > 0) spec.options.worktree = optionsFor(launcher, spec).worktree ?? true;
        return start(launcher, spec, asked, client);
      }),

    async preview({ id, ...asked }, client) {
      const agent = id === undefined ? id : await registry.useByPrefix(id, (found) => found);
      if (agent) checkHasConversation(agent.record);
      const launcher = await launcherFor(services, asked, client, agent?.history.options);
      const node = agent
        ? { resume: agent }
        : { type: typeNamed(launcher.run, asked.options.type ?? 'agent'), prompt: '' };
      const { options, model } = checkLaunch(launcher, { ...turnOf(asked), ...node });
      return {
        model: options.model,
        mode: options.mode,
        contextWindow: model ? await gateway.settledWindow(model) : 0,
      };
    },

    mask: async ({ caller, text }) => ({ text: await masked(text, await maskerFor(services, caller)) }),

    async models({ caller: { env }, model }) {
      const config = await loadConfig(services.home, env);
      const aliases = modelChoices(config);
      const others = aliases.length ? aliases : await gateway.servedModels(resolveModel(config, env, model));
      return { models: [...new Set([config.defaultModel, ...others].flatMap((name) => name || []))] };
    },
  };
}

export function resume(
  services: Services,
  id: string,
  prompt: string | undefined,
  asked: Asked & Pick<Params<'resume'>, 'script' | 'args' | 'retry'>,
  client: Client,
): Promise<AgentRecord> {
  return services.registry.useByPrefix(id, async (node) => {
    const { options, type } = node.history;
    if (node.record.queue) checkQueueOptions(asked.options);
    if (asked.options.type && asked.options.type !== type.name) {
      throw new AgentdError('usage', `${node.id} has the type ${type.name}, and keeps it. Leave out --type.`);
    }
    const launcher = await launcherFor(services, asked, client, options);
    const turn = turnOf(asked);
    const modes = node.record.kind === 'agent' ? turn : { background: turn.background, options: turn.options };
    const { retry } = asked;
    if (retry && !node.record.workflow) throw new AgentdError('usage', `${node.id} is no workflow. Leave out --retry.`);
    const newPlan = await replan(launcher.run, node, asked);
    return start(launcher, { ...modes, resume: node, prompt, newPlan, retry }, asked, client);
  });
}

export function checkHasConversation({ id, kind }: AgentRecord, fix = 'Name one of its members.'): void {
  if (kind !== 'agent') throw new AgentdError('usage', `${id} is a ${kind}, which has no conversation. ${fix}`);
}

/** `before` is what the node that is resumed or forked had. */
async function launcherFor(
  services: Services,
  { caller, options }: Asked,
  client: Client,
  before?: Launcher['defaults'],
): Promise<Launcher> {
  const defaults = before ?? { cwd: caller.cwd };
  const run = await loadRunContext(services, caller, options, defaults);
  return { services, run: { ...run, clientTools: client.calls.tools }, defaults };
}

function turnOf({ options: { type, detached, swarmMode, plan, verify, ...others } }: Asked) {
  const options: Partial<TurnOptions> = others;
  // Only a person's own client gets here.
  if (verify !== undefined) options.verify = verify === false ? null : { command: verify, by: 'user' };
  return { options, background: detached, swarmMode, planMode: plan };
}

async function start(launcher: Launcher, spec: LaunchSpec, asked: Asked, client: Client): Promise<AgentRecord> {
  const { services } = launcher;
  const { options, model } = checkLaunch(launcher, spec);
  const cwd = 'resume' in spec ? spec.resume.record.cwd : options.cwd;
  const attachments = await admitAttachments({ run: launcher.run, cwds: [options.cwd, cwd], model }, asked.attachments);
  const needsNewWorktree = 'resume' in spec ? asked.options.worktree : options.worktree;
  if (needsNewWorktree) await checkCanMakeWorktree(services, asked.caller.env, options.cwd);
  const turn = launch(launcher, { ...spec, attachments });
  if (asked.watch) watch(services, client, turn.agent.id);
  if (asked.killOnExit) endWith(client, turn);
  return turn.agent.record;
}

/** The system closes the connection however the client ends. A later turn is not bound to it. */
function endWith({ gone }: Client, turn: Turn): void {
  const kill = () => turn.stop(killed('user', 'It was killed because the command that started it had ended.'));
  if (gone.aborted) kill();
  else gone.addEventListener('abort', kill, { signal: turn.signal });
}

function checkItems(template: string, items: Item[]): void {
  const names = placeholdersOf(template);
  if (names.length === 0) {
    throw new AgentdError(
      'usage',
      'The template has no placeholder, so every prompt would be the same. Put {{item}} in it.',
    );
  }
  for (const name of names.filter((name) => name !== 'item')) {
    const index = items.findIndex((item) => fieldOf(item, name) === undefined);
    if (index >= 0)
      throw new AgentdError(
        'usage',
        `Item ${index + 1} has no field "${oneLine(name, 60)}". Add it, or change the template.`,
      );
  }
  const lengthFor = promptMeasure(template);
  const long = items.findIndex((item) => lengthFor(item) > MAX_PROMPT_CHARS);
  if (long >= 0) {
    throw new AgentdError(
      'usage',
      `Item ${long + 1} makes a prompt of over ${MAX_PROMPT_CHARS} characters. Name a file in it instead.`,
    );
  }
}

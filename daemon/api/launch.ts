import type { AgentType } from '../../shared/domain/agent-type.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import { isSwarmId } from '../../shared/domain/swarm.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { RunOptions } from '../../shared/protocol/api.ts';
import { checkCanDetach, defaultsOf } from '../config/agent-types/options.ts';
import { copyConversation } from '../drivers/agent/fork.ts';
import { promptToGoOn } from '../drivers/agent/go-on.ts';
import { checkCanSwarm, setSwarmMode } from '../drivers/swarm/mode.ts';
import { ownerOf } from '../features/worktrees/owners.ts';
import { checkCanMakeWorktree } from '../features/worktrees/plugin.ts';
import type { Agent } from '../journal/agent.ts';
import { setPlanMode } from '../policy/plan-mode.ts';
import { resumeAgent, type Start, startAgent } from '../runtime/launch.ts';
import { settingOf, turnOptions, typeNamed } from '../runtime/run-context.ts';
import type { Services } from '../runtime/services.ts';
import type { Turn } from '../runtime/turn.ts';
import type { Client } from './client.ts';
import type { Methods } from './methods.ts';
import { resumeSwarm } from './swarm.ts';
import { watch } from './watch.ts';

const DESCRIPTION_CHARS = 80;

/** The methods that start an agent's turn. */
export function launchMethods(services: Services): Pick<Methods, 'run' | 'resume' | 'fork'> {
  const { registry } = services;

  function started({ agent }: Turn, watcher: Client | false): AgentRecord {
    if (watcher) watch(services, watcher, agent.id);
    return agent.record;
  }

  return {
    async run({ caller, id, prompt, options, watch }, client) {
      const cwd = options.cwd ?? caller.cwd;
      const setting = await settingOf(services, caller, options, { cwd }, client);
      const type = typeNamed(setting, options.type ?? 'agent');
      const spec = {
        parent: null,
        type,
        options: turnOptions(setting, options, { cwd, ...defaultsOf(type) }),
        prompt,
        identity: { description: oneLine(prompt, DESCRIPTION_CHARS), ...(id && { id }) },
      };
      if (spec.options.worktree) await checkCanMakeWorktree(services, caller.env, cwd);
      return started(startAgent(services, setting, spec, startOf(options, type)), watch && client);
    },

    async resume({ caller, id, prompt, options, watch }, client) {
      return registry.use(await registry.catalog.complete(id), async (agent) => {
        const { options: before, type } = agent.history;
        if (options.type && options.type !== type.name) {
          throw new AgentdError('usage', `${agent.id} has the type ${type.name}, and keeps it. Leave out --type.`);
        }
        const setting = await settingOf(services, caller, options, before, client);
        if (options.worktree) await checkCanMakeWorktree(services, caller.env, options.cwd ?? before.cwd);
        const turn = isSwarmId(agent.id)
          ? resumeSwarm(services, setting, agent, prompt, options)
          : resumeAgent(services, setting, agent, {
              ...startOf(options, type),
              prompt: prompt ?? promptToGoOn(agent),
              options: turnOptions(setting, options, before),
            });
        return started(turn, watch && client);
      });
    },

    async fork({ caller, id, prompt, options, watch }, client) {
      return registry.use(await registry.catalog.complete(id), async (original) => {
        const { id: forkOf, history } = original;
        if (isSwarmId(forkOf))
          throw new AgentdError('usage', `${forkOf} is a swarm, which has no conversation. Fork one of its members.`);
        const setting = await settingOf(services, caller, options, history.options, client);
        const type = options.type ? typeNamed(setting, options.type) : history.type;
        const spec = {
          parent: null,
          type,
          options: turnOptions(setting, options, { ...history.options, ...(options.type && defaultsOf(type)) }),
          prompt,
          identity: { description: oneLine(prompt, DESCRIPTION_CHARS), forkOf },
        };
        if (ownerOf(original)) spec.options.worktree ??= true;
        if (spec.options.worktree) await checkCanMakeWorktree(services, caller.env, spec.options.cwd);
        const start = startOf(options, type, (fork) => copyConversation(original, fork));
        return started(startAgent(services, setting, spec, start), watch && client);
      });
    },
  };
}

function startOf(
  { detached = false, swarmMode, plan }: RunOptions,
  type: AgentType,
  first?: (agent: Agent) => void,
): Start {
  checkCanDetach(type, detached);
  if (swarmMode) checkCanSwarm(type);
  return {
    background: detached,
    prepare(agent) {
      first?.(agent);
      if (swarmMode) setSwarmMode(agent, swarmMode);
      if (plan !== undefined) setPlanMode(agent, plan);
    },
  };
}

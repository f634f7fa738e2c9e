import { AgentdError } from '../../shared/domain/errors.ts';
import { isSwarmId } from '../../shared/domain/swarm.ts';
import { defaultsOf } from '../config/agent-types/options.ts';
import { stricterMode } from '../config/agent-types/restraints.ts';
import { loadConfig } from '../config/load.ts';
import { modelChoices, resolveModel } from '../config/models.ts';
import { compactOnRequest } from '../drivers/agent/compaction/on-request.ts';
import { checkCanSwarm, setSwarmMode } from '../drivers/swarm/mode.ts';
import { settingOf, turnOptions, typeNamed } from '../runtime/run-context.ts';
import type { Services } from '../runtime/services.ts';
import { launchMethods } from './launch.ts';
import type { Methods } from './methods.ts';

/** The methods for a conversation that goes on over many turns. */
export function conversationMethods(services: Services): Pick<Methods, 'say' | 'compact' | 'preview' | 'models'> {
  const { registry, turns, gateway } = services;
  const { resume } = launchMethods(services);

  async function agentId(prefix: string): Promise<string> {
    const id = await registry.catalog.complete(prefix);
    if (!isSwarmId(id)) return id;
    throw new AgentdError('usage', `${id} is a swarm, which has no conversation. Name one of its members.`);
  }

  return {
    async say({ caller, id: prefix, text, options }, client) {
      const id = await agentId(prefix);
      for (;;) {
        const turn = turns.get(id);
        if (turn && !turn.signal.aborted) {
          if (options.swarmMode) {
            checkCanSwarm(turn.agent.history.type);
            setSwarmMode(turn.agent, options.swarmMode);
          }
          turn.agent.write({ type: 'inbox.added', text });
          return { record: turn.agent.record, started: false };
        }
        await Promise.allSettled([turn?.done]);
        try {
          return { record: await resume({ caller, id, prompt: text, options, watch: false }, client), started: true };
        } catch (error) {
          // Unless someone else has just resumed it.
          if (!(error instanceof AgentdError && error.code === 'conflict' && turns.has(id))) throw error;
        }
      }
    },

    compact: async ({ caller, id }) =>
      registry.use(await agentId(id), async (agent) => {
        const setting = await settingOf(services, caller, {}, agent.history.options);
        return { compacted: await compactOnRequest(services, setting, agent) };
      }),

    async preview({ caller, id, options }) {
      const history = id === undefined ? id : await registry.use(await agentId(id), async (agent) => agent.history);
      const cwd = options.cwd ?? caller.cwd;
      const setting = await settingOf(services, caller, options, history?.options ?? { cwd });
      const type = history?.type ?? typeNamed(setting, options.type ?? 'agent');
      if (options.swarmMode) checkCanSwarm(type);
      const { model, mode } = turnOptions(setting, options, history?.options ?? { cwd, ...defaultsOf(type) });
      const contextWindow = gateway.contextWindow(resolveModel(setting.config, setting.env, model));
      return { model, mode: stricterMode(mode, type.mode), contextWindow };
    },

    async models({ caller: { env }, model }) {
      const config = await loadConfig(services.home, env);
      const aliases = modelChoices(config);
      const others = aliases.length ? aliases : await gateway.servedModels(resolveModel(config, env, model));
      return { models: [...new Set([config.defaultModel, ...others].flatMap((name) => name || []))] };
    },
  };
}

import { AgentdError } from '../../shared/domain/errors.ts';
import { note } from '../../shared/domain/notes.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { copyConversation } from '../conversation/fork.ts';
import type { Agent } from '../registry/agent.ts';
import { finalAnswer } from '../registry/history.ts';
import type { Services } from '../supervisor/services.ts';
import { resumeAgent, startAgent } from '../supervisor/start.ts';
import type { Turn } from '../supervisor/turn.ts';
import type { Client } from './client.ts';
import type { Methods } from './methods.ts';
import { settingOf, turnOptions, typeNamed } from './setting.ts';
import { watch } from './watch.ts';

const DESCRIPTION_CHARS = 80;

/** The methods that start a turn. */
export function launchMethods(services: Services): Pick<Methods, 'run' | 'resume' | 'fork'> {
  const { registry } = services;

  function started({ agent }: Turn, watcher: Client | false): AgentRecord {
    if (watcher) watch(services, watcher, agent.id);
    return agent.record;
  }

  return {
    async run({ caller, prompt, options, watch }, client) {
      const cwd = options.cwd ?? caller.cwd;
      const setting = await settingOf(services, caller, cwd);
      const type = typeNamed(setting, options.type ?? 'agent');
      const spec = {
        parent: null,
        type,
        options: turnOptions(setting, options, { cwd, model: type.model ?? undefined }),
        prompt,
        identity: { description: oneLine(prompt, DESCRIPTION_CHARS) },
      };
      return started(startAgent(services, setting, spec, { background: options.detached ?? false }), watch && client);
    },

    async resume({ caller, id, prompt, options, watch }, client) {
      return registry.use(await registry.catalog.complete(id), async (agent) => {
        const before = agent.history.options;
        if (options.type && options.type !== agent.record.type) {
          throw new AgentdError(
            'usage',
            `${agent.id} is a ${agent.record.type} agent, and keeps its type. Leave out --type.`,
          );
        }
        const setting = await settingOf(services, caller, options.cwd ?? before.cwd);
        const turn = resumeAgent(services, setting, agent, {
          prompt: prompt ?? promptToGoOn(agent),
          options: turnOptions(setting, options, before),
          background: options.detached ?? false,
        });
        return started(turn, watch && client);
      });
    },

    async fork({ caller, id, prompt, options, watch }, client) {
      return registry.use(await registry.catalog.complete(id), async ({ id: forkOf, history }) => {
        const setting = await settingOf(services, caller, options.cwd ?? history.options.cwd);
        const spec = {
          parent: null,
          type: options.type ? typeNamed(setting, options.type) : history.type,
          options: turnOptions(setting, options, history.options),
          prompt,
          identity: { description: oneLine(prompt, DESCRIPTION_CHARS), forkOf },
        };
        const prepare = (fork: Agent) => copyConversation(history.messages, fork);
        return started(
          startAgent(services, setting, spec, { background: options.detached ?? false, prepare }),
          watch && client,
        );
      });
    },
  };
}

/** What an agent is told when it is resumed with no prompt. Nothing, if it has yet to hear or to deliver something. */
function promptToGoOn({ record, history }: Agent): string | null {
  if (record.status === 'completed') return 'Go on, if anything is left to do.';
  const isAnswerUndelivered = record.reason === 'interrupted' && finalAnswer(history.messages);
  if (history.inbox.length > 0 || isAnswerUndelivered) return null;
  return note(
    `You were stopped (${record.reason ?? 'not started'}), and so was every process of yours. Go on with your task.`,
  );
}

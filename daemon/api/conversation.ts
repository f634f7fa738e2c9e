import type { Attachment } from '../../shared/domain/attachment.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import type { Outcome, SwarmTrigger } from '../../shared/domain/record.ts';
import { checkCanSwarm } from '../config/agent-types/options.ts';
import { compactOnRequest } from '../drivers/agent/compaction/on-request.ts';
import { runCompactionHooks } from '../features/hooks/between-turns.ts';
import { sentMessages } from '../journal/past.ts';
import { loadRunContext } from '../runtime/run-context.ts';
import type { Services, Turn } from '../runtime/turn.ts';
import { admitDuring } from './attachments.ts';
import type { Methods } from './client.ts';
import { notRunning } from './control.ts';
import { checkHasConversation, resume } from './launch.ts';

/** The methods by which a person goes on with an agent's conversation. */
export function conversationMethods(services: Services): Pick<Methods, 'send' | 'say' | 'messages' | 'compact'> {
  const { registry, turns } = services;
  return {
    async send({ id: prefix, text }) {
      const id = await registry.index.complete(prefix);
      const { kind } = await registry.record(id);
      if (kind === 'shell') throw new AgentdError('usage', `${id} is a command, and takes no message.`);
      if (kind !== 'agent')
        throw new AgentdError('usage', `${id} is a ${kind}. Send the message to one of its members.`);
      const turn = turns.get(id);
      if (!turn || !(await acceptMessage(turn, text))) throw notRunning(id);
      return turn.agent.record;
    },

    async say({ id: prefix, text, ...asked }, client) {
      const id = await registry.index.complete(prefix);
      checkHasConversation(await registry.record(id));
      for (;;) {
        const turn = turns.get(id);
        const attachments =
          turn?.signal.aborted === false ? await admitDuring(turn, asked.caller, asked.attachments) : undefined;
        if (turn && (await acceptMessage(turn, text, asked.options.swarmMode, attachments)))
          return { record: turn.agent.record, started: false };
        await Promise.allSettled([turn?.done]);
        try {
          return { record: await resume(services, id, text, asked, client), started: true };
        } catch (error) {
          // Unless someone else has just resumed it.
          if (!(error instanceof AgentdError && error.code === 'conflict' && turns.has(id))) throw error;
        }
      }
    },

    messages: async ({ id }) => ({ messages: await sentMessages(registry, await registry.index.complete(id)) }),

    compact: ({ caller, id }) =>
      registry.useByPrefix(id, async (agent) => {
        checkHasConversation(agent.record);
        const { name, external } = agent.history.type;
        if (external) throw new AgentdError('usage', `${name} keeps its own conversation, and compacts it by itself.`);
        const run = await loadRunContext(services, caller, {}, agent.history.options);
        return { compacted: await compactOnRequest({ services, run, agent }, runCompactionHooks) };
      }),
  };
}

/** The one way into a running agent's inbox. False if the turn is over first; throws if a plugin refuses the message. */
async function acceptMessage(
  { agent, plugins, signal }: Turn,
  text: string,
  swarmMode?: SwarmTrigger,
  attachments?: Attachment[],
): Promise<boolean> {
  if (swarmMode) checkCanSwarm(agent.history.type);
  const wasRunning = !signal.aborted;
  try {
    for (const plugin of plugins) await plugin.beforeMessage?.(text);
  } catch (error) {
    if (!signal.aborted) throw error;
    // A message from before a kill must not start the agent again.
    if (wasRunning && (signal.reason as Outcome).status === 'killed')
      throw new AgentdError('conflict', `${agent.record.id} was killed before it took the message. Send it again.`);
  }
  if (signal.aborted) return false;
  if (swarmMode) agent.setSwarmMode(swarmMode);
  agent.write({ type: 'inbox.added', text, attachments });
  return true;
}

import { AgentdError } from '../../shared/domain/errors.ts';
import { killed } from '../../shared/domain/record.ts';
import { isSwarmId } from '../../shared/domain/swarm.ts';
import { pauseTurn, unpauseTurn } from '../runtime/pause.ts';
import type { Services } from '../runtime/services.ts';
import type { Turn } from '../runtime/turn.ts';
import type { Methods } from './methods.ts';

const BY_USER = killed('user', 'It was killed by the user.');

const notRunning = (id: string) =>
  new AgentdError('conflict', `${id} is not running. \`agentd resume ${id} "..."\` continues it.`);

/** The methods that steer or end running agents. */
export function controlMethods({ registry, turns }: Services): Pick<Methods, 'kill' | 'pause' | 'unpause' | 'send'> {
  const { catalog } = registry;

  async function withTurn(prefix: string, action: (turn: Turn) => unknown) {
    const id = await catalog.complete(prefix);
    const turn = turns.get(id);
    if (!turn || turn.signal.aborted) throw notRunning(id);
    await action(turn);
    return turn.agent.record;
  }

  return {
    async kill({ ids, force }) {
      const named = ids === 'all' ? null : new Set(await Promise.all(ids.map((id) => catalog.complete(id))));
      const doomed = [...turns.values()].filter(({ agent }) => !named || agent.lineage.some(({ id }) => named.has(id)));
      // The named ones first, deepest first, and then from the top: so only those count as killed by the user.
      const isNamed = ({ agent }: Turn) => named?.has(agent.id) ?? false;
      const depthOf = (turn: Turn) => (isNamed(turn) ? -turn.agent.lineage.length : turn.agent.lineage.length);
      for (const turn of doomed.toSorted((a, b) => depthOf(a) - depthOf(b))) turn.stop(BY_USER, force);
      await Promise.allSettled(doomed.map((turn) => turn.done));
      return { killed: doomed.map((turn) => turn.agent.id) };
    },

    pause: ({ id }) => withTurn(id, (turn) => Promise.all(turn.tree.map(pauseTurn))),
    unpause: ({ id }) => withTurn(id, (turn) => Promise.all(turn.tree.map(unpauseTurn))),
    send: ({ id, text }) =>
      withTurn(id, async (turn) => {
        const { agent, hooks } = turn;
        if (isSwarmId(agent.id))
          throw new AgentdError('usage', `${agent.id} is a swarm. Send the message to one of its members.`);
        if (hooks) await hooks.checkMessage(text);
        if (turn.signal.aborted) throw notRunning(agent.id);
        agent.write({ type: 'inbox.added', text });
      }),
  };
}

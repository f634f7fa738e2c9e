import { AgentdError } from '../../shared/domain/errors.ts';
import { killed } from '../../shared/domain/record.ts';
import { forward } from '../features/network/forward.ts';
import type { Services, Turn } from '../runtime/turn.ts';
import type { Methods } from './client.ts';

const BY_USER = killed('user', 'It was killed by the user.');

export const notRunning = (id: string) =>
  new AgentdError('conflict', `${id} is not running. \`agentd resume ${id} "..."\` continues it.`);

/** The methods that pause, end or reach into running agents. */
export function controlMethods({ registry, turns }: Services): Pick<Methods, 'kill' | 'pause' | 'unpause' | 'forward'> {
  const { index } = registry;

  async function turnOf(prefix: string): Promise<Turn> {
    const id = await index.complete(prefix);
    const turn = turns.get(id);
    if (!turn || turn.signal.aborted) throw notRunning(id);
    return turn;
  }

  async function withTurn(prefix: string, action: (turn: Turn) => unknown) {
    const turn = await turnOf(prefix);
    await action(turn);
    return turn.agent.record;
  }

  return {
    async kill({ ids, force }) {
      const named = ids === 'all' ? null : new Set(await Promise.all(ids.map((id) => index.complete(id))));
      const doomed = [...turns.values()].filter(({ agent }) => !named || agent.lineage.some(({ id }) => named.has(id)));
      // The named ones first, deepest first, and then from the top: so only those count as killed by the user.
      const isNamed = ({ agent }: Turn) => named?.has(agent.id) ?? false;
      const depthOf = (turn: Turn) => (isNamed(turn) ? -turn.agent.lineage.length : turn.agent.lineage.length);
      for (const turn of doomed.toSorted((a, b) => depthOf(a) - depthOf(b))) turn.stop(BY_USER, force);
      await Promise.allSettled(doomed.map((turn) => turn.done));
      return { killed: doomed.map((turn) => turn.agent.id) };
    },

    pause: ({ id }) => withTurn(id, (turn) => Promise.all(turn.tree.map((each) => each.pause()))),
    unpause: ({ id }) => withTurn(id, (turn) => Promise.all(turn.tree.map((each) => each.unpause()))),

    async forward({ id, port, to }) {
      const turn = await turnOf(id);
      return { id: turn.agent.id, port: await forward(turn, port, to) };
    },
  };
}

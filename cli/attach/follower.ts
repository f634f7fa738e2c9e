import type { Connection } from '../../shared/client/connection.ts';
import { showRequests } from '../../shared/client/requests.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import { isSwarmId } from '../../shared/domain/swarm.ts';
import { toned } from '../../shared/view/text.ts';
import { canAsk } from '../terminal/can-ask.ts';
import { reportOutcome } from './outcome.ts';
import { type Progress, showProgress } from './progress.ts';

export interface ShowFlags {
  quiet?: boolean;
  json?: boolean;
}

/** How a command stays with an agent or a swarm. */
export interface Follower {
  /** Whether its progress is made from events, for which the daemon must be asked. */
  watches: boolean;
  progress: Progress;
  /** Gives the record once it has ended. */
  follow(record: AgentRecord): Promise<AgentRecord>;
  /** Prints what is left to say, and gives the exit code. */
  report(ended: AgentRecord): number;
}

export type Kind = 'agent' | 'swarm';

/** A prefix is enough to tell. */
export const kindOf = (id: string): Kind => (isSwarmId(id) ? 'swarm' : 'agent');

export async function createFollower(kind: Kind, connection: Connection, flags: ShowFlags): Promise<Follower> {
  const follower =
    kind === 'swarm'
      ? await (await import('./swarm.ts')).swarmFollower(connection, flags)
      : await agentFollower(connection, flags);
  return {
    ...follower,
    follow(record) {
      void showRequests(connection, record.id, async (request, closed) => {
        const { progress } = follower;
        if (canAsk()) return (await import('./ask-in-place.ts')).askInPlace(connection, request, progress, closed);
        const { agentId, summary } = request;
        progress.log([toned('warn', `${agentId} is waiting for you: `), `${summary}. See: agentd approvals`]);
      });
      return follower.follow(record);
    },
  };
}

async function agentFollower(connection: Connection, flags: ShowFlags): Promise<Follower> {
  return {
    watches: !flags.quiet,
    progress: await showProgress(connection),
    follow: ({ id }) => connection.request('wait', { id }),
    report: (ended) => reportOutcome(ended, flags.json),
  };
}

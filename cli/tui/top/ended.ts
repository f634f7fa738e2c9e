import type { AgentRecord } from '../../../shared/domain/record.ts';
import { ENDED_KEPT, type Mirror } from '../../../shared/view/mirror.ts';
import { counted } from '../../../shared/view/numbers.ts';

/** Tells the mirror of the agents that ended last, and says if some are left out. A swarm's members crowd out no others. */
export async function loadEnded(mirror: Mirror): Promise<string> {
  const isMember = ({ swarmId }: AgentRecord) => Number(swarmId !== null);
  const endOf = ({ endedAt, createdAt }: AgentRecord) => Date.parse(endedAt ?? createdAt);
  let kept: AgentRecord[] = [];
  let [count, unreadable] = [0, 0];
  let after: string | undefined;
  do {
    const { records, swarms, problems, next } = await mirror.request('list', { all: true, after });
    kept = [...kept, ...records, ...swarms]
      .sort((a, b) => isMember(b) - isMember(a) || endOf(a) - endOf(b))
      .slice(-ENDED_KEPT);
    count += records.length + swarms.length;
    unreadable += problems.length;
    after = next ?? undefined;
  } while (after !== undefined);
  mirror.learn(kept);
  const missing = count - kept.length + unreadable;
  return missing ? `${counted(missing, 'agent is', 'agents are')} left out. "agentd ps -a" tells of them.` : '';
}

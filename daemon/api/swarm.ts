import { once } from 'node:events';
import { AgentdError } from '../../shared/domain/errors.ts';
import { isRunning } from '../../shared/domain/record.ts';
import type { MemberRecord, SwarmRecord } from '../../shared/domain/swarm.ts';
import { checkCanSwarm } from '../config/agent-types/options.ts';
import { memberRecord } from '../drivers/swarm/members.ts';
import type { Agent } from '../journal/agent.ts';
import type { Services } from '../runtime/turn.ts';
import type { Methods } from './client.ts';

const PAGE_MEMBERS = 100;
const PAGE_CHARS = 2_000_000;
const HELD_BACK_MS = 1000;
/** A big swarm takes a while to load, so it stays in memory from one page to the next. */
const KEPT_FOR_MS = 3000;

export function swarmMethods(services: Services): Pick<Methods, 'members' | 'swarmMode'> {
  const { registry } = services;

  return {
    members: ({ id, cursor, wait }, { gone }) =>
      registry.useByPrefix(id, async (swarm) => {
        if (swarm.record.kind !== 'swarm')
          throw new AgentdError(
            'usage',
            swarm.record.workflow
              ? `${swarm.id} is a workflow. Its steps are among its events.`
              : `${swarm.id} is no swarm, and has no members.`,
          );
        registry.hold(swarm);
        setTimeout(() => void registry.release(swarm), KEPT_FOR_MS).unref();
        if (wait) await nextEnd(swarm, cursor, gone);

        const { roster } = swarm.history;
        const records: MemberRecord[] = [];
        let chars = 0;
        let next = cursor;
        while (next < roster.ended.length && records.length < PAGE_MEMBERS && chars < PAGE_CHARS) {
          const index = roster.ended[next++];
          if (typeof index !== 'number') continue;
          const record = await memberRecord(registry, swarm, index);
          records.push(record);
          chars += JSON.stringify(record).length;
        }
        const more = next < roster.ended.length || (wait && isRunning(swarm.record));
        return { records, cursor: next, more, swarm: swarm.record as SwarmRecord };
      }),

    swarmMode: ({ id, on }) =>
      registry.useByPrefix(id, (agent) => {
        if (on) checkCanSwarm(agent.history.type);
        agent.setSwarmMode(on ? 'manual' : null);
        return agent.record;
      }),
  };
}

async function nextEnd(swarm: Agent, cursor: number, gone: AbortSignal): Promise<void> {
  const held = new AbortController();
  const timer = setTimeout(() => held.abort(), HELD_BACK_MS);
  while (
    isRunning(swarm.record) &&
    swarm.history.roster.ended.length <= cursor &&
    !held.signal.aborted &&
    !gone.aborted
  ) {
    await once(swarm, 'event', { signal: held.signal }).catch(() => {});
  }
  clearTimeout(timer);
}

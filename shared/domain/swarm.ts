import type { AgentRecord, Item, MemberCounts } from './record.ts';

export const MAX_SWARM_ITEMS = 100_000;

/** A swarm has an agent's record, with its members' type and model, and their tokens as `treeUsage`. */
export type SwarmRecord = AgentRecord & { members: MemberCounts };

/** A member with no agent: it could not be started, has been removed, or was overtaken by the swarm's end. */
export interface UnstartedMember extends Pick<AgentRecord, 'swarmId' | 'status' | 'reason' | 'error'> {
  id: null;
  result: null;
}

export type MemberRecord = (AgentRecord | UnstartedMember) & { index: number; item: Item };

export const isSwarm = (record: AgentRecord): record is SwarmRecord => record.members !== undefined;

export const shortfallOf = ({ total, completed }: Pick<MemberCounts, 'total' | 'completed'>): string =>
  `${total - completed} of ${total} members did not complete.`;

import type { AgentRecord } from './record.ts';

/** A line of text, or a record whose fields a template can name. */
export type Item = string | Record<string, unknown>;

export const MAX_SWARM_ITEMS = 100_000;

/** Of the latest run, but for `completed`, which counts every run. The rest of `total` has not started. */
export interface MemberCounts {
  total: number;
  running: number;
  completed: number;
  failed: number;
  killed: number;
}

/** A swarm has an agent's record, with its members' type and model, and their tokens as `treeUsage`. */
export type SwarmRecord = AgentRecord & { members: MemberCounts };

/** A member with no agent: it could not be started, has been removed, or was overtaken by the swarm's end. */
export interface UnstartedMember extends Pick<AgentRecord, 'swarmId' | 'status' | 'reason' | 'error'> {
  id: null;
  result: null;
}

export type MemberRecord = (AgentRecord | UnstartedMember) & { index: number; item: Item };

/** What turned swarm mode on. Only `manual` outlasts the turn. */
export type SwarmTrigger = 'manual' | 'task' | 'tool';

/** For a client that has an id and no record. */
export const isSwarmId = (id: string): boolean => id.startsWith('s');
export const isSwarm = (record: AgentRecord): record is SwarmRecord => record.kind === 'swarm';

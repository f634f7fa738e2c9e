import { type AgentRecord, isRunning } from '../domain/record.ts';

export const SAMPLED_MEMBERS = 20;

/** Offers an ended member to its swarm's sample, which keeps a few: those that went wrong, then the first. */
export function keepSample(samples: Map<string, AgentRecord[]>, member: AgentRecord & { swarmId: string }): void {
  const sample = [...(samples.get(member.swarmId) ?? []), member].toSorted(byInterest);
  samples.set(member.swarmId, sample.slice(0, SAMPLED_MEMBERS));
}

export const isEndedMember = (record: AgentRecord): record is AgentRecord & { swarmId: string } =>
  record.swarmId !== null && !isRunning(record);

const byInterest = (a: AgentRecord, b: AgentRecord): number =>
  Number(a.status === 'completed') - Number(b.status === 'completed') || (a.index ?? 0) - (b.index ?? 0);

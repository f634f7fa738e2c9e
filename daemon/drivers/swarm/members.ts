// What is known of a swarm's members, whether or not it runs.
import type { AgentRecord, Item } from '../../../shared/domain/record.ts';
import type { MemberRecord } from '../../../shared/domain/swarm.ts';
import type { Agent } from '../../journal/agent.ts';
import { readPlan, type SwarmPlan } from '../../journal/agent-files.ts';
import type { Registry } from '../../journal/registry.ts';

const plans = new WeakMap<Agent, Promise<SwarmPlan>>();

export function planOf(swarm: Agent): Promise<SwarmPlan> {
  const plan = plans.get(swarm) ?? readPlan(swarm.record.dir);
  plans.set(swarm, plan);
  return plan;
}

/** A resumed agent's item is its prompt. */
export const itemAt = ({ items, resumes }: SwarmPlan, index: number): Item =>
  items[index] ?? resumes[index - items.length]?.prompt ?? '';

export async function memberRecord(registry: Registry, swarm: Agent, index: number): Promise<MemberRecord> {
  const { ids, states, errors } = swarm.history.roster;
  const place = { index, item: itemAt(await planOf(swarm), index) };
  const blank = { id: null, swarmId: swarm.id, result: null, ...place };
  const fault = errors.get(index);
  if (fault) return { ...blank, status: 'failed', reason: 'crash', error: fault };
  const record = await recordOf(registry, ids.get(index));
  if (record && record.status !== 'idle') return { ...record, ...place };
  const state = states.get(index);
  const { status, reason, error } = swarm.record;
  if (!state) return { ...blank, status, reason, error: `It was not started. ${error ?? ''}`.trim() };
  if (record || state === 'running')
    return { ...blank, status: 'failed', reason: 'crash', error: 'It was not started.' };
  return { ...blank, status: state, reason: null, error: 'Its files have been removed, or cannot be read.' };
}

/** Whether a crash came between choosing an earlier agent and giving it its prompt, so that its record is of other work. */
export async function missedPrompt(registry: Registry, swarm: Agent, index: number): Promise<boolean> {
  const plan = await planOf(swarm).catch(() => undefined);
  const resume = plan?.resumes[index - plan.items.length];
  if (!resume || swarm.history.roster.asked.has(index)) return false;
  const record = await recordOf(registry, resume.id);
  return !record || record.status === 'idle' || (record.startedAt ?? '') < (swarm.record.startedAt ?? '');
}

export function endMember(swarm: Agent, index: number, record: AgentRecord | undefined, error?: string): void {
  const status = record?.status === 'completed' || record?.status === 'killed' ? record.status : 'failed';
  swarm.write({ type: 'member.ended', index, status, error });
}

export const recordOf = async (registry: Registry, id: string | undefined): Promise<AgentRecord | undefined> =>
  id === undefined ? undefined : registry.record(id).catch(() => undefined);

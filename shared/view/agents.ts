import type { AgentEvent } from '../domain/events.ts';
import { applyEvent } from '../domain/lifecycle.ts';
import { type AgentRecord, isRunning } from '../domain/record.ts';
import { isSwarm } from '../domain/swarm.ts';
import { tail } from '../domain/truncate.ts';
import type { ResourceUse } from '../protocol/api.ts';

const DRAFT_CHARS = 60;

/** The records of the agents and swarms that a client knows, by id. Every live view folds its events into this. */
export class AgentMap extends Map<string, AgentRecord> {
  readonly #drafts = new Map<string, string>();
  readonly #outputs = new Map<string, string>();

  /** Events are ignored until the agent's snapshot has come, since there is no record to apply them to. */
  apply(id: string, event: AgentEvent): void {
    const known = this.get(id);
    if (event.type === 'snapshot') this.set(id, event.record);
    else if (event.type === 'removed') this.delete(id);
    else if (known) this.set(id, applyEvent(known, event));

    if (known && event.type === 'delta') this.#drafts.set(id, tail(this.draftOf(id) + event.text, DRAFT_CHARS));
    if (['snapshot', 'removed', 'retry', 'message.assistant', 'turn.ended'].includes(event.type))
      this.#drafts.delete(id);

    if (known && event.type === 'output') this.#outputs.set(id, event.text);
    if (['snapshot', 'removed', 'turn.ended'].includes(event.type)) this.#outputs.delete(id);
  }

  /** The latest lines of the command that it is running, or nothing. */
  outputOf(id: string): string {
    return this.#outputs.get(id) ?? '';
  }

  /** The end of the reply that is streaming in. */
  draftOf(id: string): string {
    return this.#drafts.get(id) ?? '';
  }

  /** For when events were missed. The daemon is about to send a new snapshot of whatever still runs. */
  forgetRunning(): void {
    for (const record of this.values()) if (isRunning(record)) this.apply(record.id, { type: 'removed' });
  }

  /** An agent, then its swarm or parent, and so on up. */
  lineage(record: AgentRecord): AgentRecord[] {
    const above = this.get(record.swarmId ?? '') ?? this.get(record.parentId ?? '');
    return above ? [record, ...this.lineage(above)] : [record];
  }

  descendantsOf(id: string | null): AgentRecord[] {
    const isBelow = (record: AgentRecord) =>
      this.lineage(record).some(({ parentId, swarmId }) => parentId === id || swarmId === id);
    return id === null ? [] : [...this.values()].filter(isBelow);
  }

  /** Swarms and workflows are not counted, and an agent that is queued does not count as running. */
  counts() {
    const counts = { running: 0, queued: 0, ended: 0, requests: 0 };
    for (const record of this.values()) {
      counts.requests += record.requests.length;
      if (isSwarm(record) || record.workflow) continue;
      counts[!isRunning(record) ? 'ended' : record.activity === 'queued' ? 'queued' : 'running']++;
    }
    return counts;
  }

  /** Adds each agent's CPU and memory to its ancestors', as tokens are counted. */
  treeUses(own: Record<string, ResourceUse>): Uses {
    const uses: Uses = new Map();
    for (const [id, use] of Object.entries(own)) {
      const record = this.get(id);
      for (const one of record ? this.lineage(record) : []) uses.set(one.id, addUse(use, uses.get(one.id)));
    }
    return uses;
  }
}

export type Uses = Map<string, ResourceUse>;

export const addUse = (a: ResourceUse, b: ResourceUse | undefined): ResourceUse => ({
  cpuPercent: a.cpuPercent + (b?.cpuPercent ?? 0),
  memoryBytes: a.memoryBytes + (b?.memoryBytes ?? 0),
  processes: a.processes + (b?.processes ?? 0),
});

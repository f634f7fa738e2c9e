import { setImmediate as yieldToLoop } from 'node:timers/promises';
import type { AgentRecord } from '../../../shared/domain/record.ts';
import type { Agent } from '../../journal/agent.ts';
import type { Registry } from '../../journal/registry.ts';

/** The agents and swarms that this one started, in order. A swarm's include those that it continued. */
async function childrenOf(registry: Registry, id: string): Promise<AgentRecord[]> {
  const started = ({ history: { tasks, roster } }: Agent) => [
    ...[...tasks.values()].filter(({ kind }) => kind !== 'command').map((task) => task.id),
    ...[...roster.ids].toSorted(([a], [b]) => a - b).map(([, member]) => member),
  ];
  const children: AgentRecord[] = [];
  for (const child of await registry.use(id, started)) {
    if (registry.catalog.has(child)) children.push(await registry.record(child));
    await yieldToLoop();
  }
  return children;
}

/** Whose changes an id stands for: its own and its descendants', down to and including any that has a worktree. */
export async function contributorsOf(registry: Registry, id: string): Promise<AgentRecord[]> {
  const found = new Map([[id, await registry.record(id)]]);
  for (const record of found.values()) {
    if (!record.worktree) for (const child of await childrenOf(registry, record.id)) found.set(child.id, child);
  }
  return [...found.values()];
}

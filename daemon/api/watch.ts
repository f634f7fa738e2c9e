import type { AgentEvent } from '../../shared/domain/events.ts';
import type { Agent } from '../journal/agent.ts';
import type { Services } from '../runtime/turn.ts';
import type { Client } from './client.ts';

/** What each client watches. Null stands for everything. */
const watched = new WeakMap<Client, Set<string | null>>();

/** Sends a client the events of a tree, or of all agents. One that falls behind misses some, and then starts afresh. */
export function watch(services: Services, client: Client, root: string | null): void {
  if (client.gone.aborted) return;
  const roots = watched.get(client) ?? subscribe(services, client);
  roots.add(root);
  sendSnapshots(services, client, new Set([root]));
}

function subscribe(services: Services, client: Client): Set<string | null> {
  const roots = new Set<string | null>();
  let isLagging = false;

  const forward = (agent: Agent, event: AgentEvent) =>
    !isLagging && isWithin(services, agent, roots) && send(agent.id, event);
  // Its ancestors are not known without reading it.
  const forwardRemoval = (id: string) =>
    !isLagging && (roots.has(null) || roots.has(id)) && send(id, { type: 'removed' });

  function send(agentId: string, event: AgentEvent): void {
    if (!client.isBehind()) return client.peer.notify('event', { agentId, event });
    isLagging = true;
    client.onceCaughtUp(() => {
      isLagging = false;
      client.peer.notify('reset', {});
      sendSnapshots(services, client, roots);
    });
  }

  services.registry.on('event', forward).on('removedUnloaded', forwardRemoval);
  client.gone.addEventListener('abort', () =>
    services.registry.off('event', forward).off('removedUnloaded', forwardRemoval),
  );
  watched.set(client, roots);
  return roots;
}

function sendSnapshots(services: Services, client: Client, roots: Set<string | null>): void {
  for (const { agent, output } of services.turns.values()) {
    if (!isWithin(services, agent, roots)) continue;
    const send = (event: AgentEvent) => client.peer.notify('event', { agentId: agent.id, event });
    send({ type: 'snapshot', record: agent.record });
    if (output.shown) send({ type: 'output', text: output.shown });
  }
}

/** A swarm or a merge queue that continues an agent is not among its ancestors. */
const isWithin = ({ turns }: Services, agent: Agent, roots: Set<string | null>): boolean =>
  roots.has(null) ||
  agent.lineage.some(({ id, record }) => roots.has(id) || roots.has(record.swarmId ?? id)) ||
  (turns.get(agent.id)?.lineage.some((turn) => roots.has(turn.agent.id)) ?? false);

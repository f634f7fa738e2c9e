// An agent's earlier messages, and its conversation as it was before one of them. A fork's past begins in its original.
import type { SentMessage } from '../../shared/domain/attachment.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import type { DurableEvent } from '../../shared/domain/events.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import { journalPath } from '../../shared/node/home.ts';
import { createHistory, extendHistory, type History } from './history.ts';
import { readLines } from './line-file.ts';
import type { Registry } from './registry.ts';
import { upgrade } from './upgrade.ts';

/** The agent, the one that a person forked it from, and so on, as far as they have not been removed. */
export async function withOriginals(registry: Registry, id: string): Promise<AgentRecord[]> {
  const record = await registry.record(id);
  const { forkOf, parentId } = record;
  return [record, ...(forkOf && !parentId && registry.index.has(forkOf) ? await withOriginals(registry, forkOf) : [])];
}

/** Oldest first. */
export async function sentMessages(registry: Registry, id: string): Promise<SentMessage[]> {
  let sent: SentMessage[] = [];
  for (const { id: each, dir, rewoundTo, createdAt } of (await withOriginals(registry, id)).toReversed()) {
    sent = sent.filter(({ at }) => at < (rewoundTo ?? createdAt));
    let opening: SentMessage | undefined;
    await readLines<DurableEvent>(journalPath(dir), (event) => {
      const text = textOf(event);
      const message = text ? { id: each, at: event.at, text } : undefined;
      if (message) sent.push(message);
      if (event.type === 'turn.started') opening = message;
      else if (event.type === 'turn.rolled_back') sent = sent.filter((other) => other !== opening);
    });
  }
  return sent;
}

/** `at` is the time of one of its `sentMessages`. */
export async function historyBefore(registry: Registry, id: string, at: string): Promise<History> {
  const message = (await sentMessages(registry, id)).find((each) => each.at === at);
  let history: History | undefined;
  let isReached = false;
  if (message)
    await readLines<DurableEvent>(journalPath(registry.index.dirOf(message.id)), (event) => {
      isReached ||= event.at === at && Boolean(textOf(event));
      if (event.type === 'agent.created') history = createHistory(event);
      else if (history && !isReached) extendHistory(history, upgrade(event));
    });
  if (history) return history;
  throw new AgentdError('unknown', `${id} was sent no message at ${at}. Give a time that "messages" lists.`);
}

function textOf(event: DurableEvent): string | null {
  if (event.type === 'inbox.added') return event.text;
  return event.type === 'turn.started' && !event.isNote ? event.prompt : null;
}

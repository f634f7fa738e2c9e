// An entry of its own, since its packages would slow the start of every other command.
import { journalEvents, type Requester } from '../../shared/client/pages.ts';
import { AgentdError, messageOf } from '../../shared/domain/errors.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import { createConversation, type Entry, extendConversation } from '../../shared/view/conversation.ts';
import { taskOf } from '../../shared/view/swarm.ts';
import { typeLabel } from '../../shared/view/tree.ts';
import { cellsOf, factsOf } from './format.ts';
import { html } from './html.tsx';
import { markdown } from './markdown.ts';

const FORMATS = { markdown, html };
export type FormatName = keyof typeof FORMATS;

/** A table of contents, then each agent. Only ids and one page of one log are in memory at a time. */
export async function* documentOf(daemon: Requester, rootId: string, name: FormatName): AsyncGenerator<string> {
  const format = FORMATS[name];
  const ids = new Set<string>();
  for await (const { record, depth } of subtree(daemon, rootId, 0, ids)) {
    if (depth === 0) yield format.begin(taskOf(record));
    yield format.contentsRow(record.id, depth, cellsOf(record, Date.now()));
  }
  yield format.endContents;
  for (const id of ids) {
    try {
      const record = await daemon.request('show', { id });
      yield format.heading(id, `${typeLabel(record)}: ${taskOf(record)}`, factsOf(record, Date.now()));
      for await (const entry of entriesOf(daemon, id)) yield format.entry(entry);
    } catch (error) {
      skipUnreadable(error);
      yield format.heading(id, 'This agent cannot be read', [['Cause', messageOf(error)]]);
    }
  }
  yield format.end;
}

/** One damaged or removed agent must not hide the others, but a lost daemon must not pass for a whole export. */
function skipUnreadable(error: unknown): void {
  if (error instanceof AgentdError && error.code === 'unavailable') throw error;
}

/** Parents before their children. An agent that was resumed comes once. */
async function* subtree(
  daemon: Requester,
  id: string,
  depth: number,
  seen: Set<string>,
): AsyncGenerator<{ record: AgentRecord; depth: number }> {
  seen.add(id);
  const record = await daemon.request('show', { id }).catch(skipUnreadable);
  if (!record) return;
  yield { record, depth };
  for (const child of (await childrenOf(daemon, record).catch(skipUnreadable)) ?? []) {
    if (!seen.has(child)) yield* subtree(daemon, child, depth + 1, seen);
  }
}

async function childrenOf(daemon: Requester, { id, workflow }: AgentRecord): Promise<string[]> {
  const phases = new Map(workflow?.phases.map(({ title }) => [title, [] as string[]]));
  const tasks: string[] = [];
  const members: string[] = [];
  for await (const event of journalEvents(daemon, id)) {
    if (event.type === 'member.started') members[event.index] = event.id;
    if (event.type === 'step.started' && event.id) (phases.get(event.phase) ?? tasks).push(event.id);
    if (event.type === 'task.started' && event.task.kind !== 'command' && !event.task.within) tasks.push(event.task.id);
  }
  return [...[...phases.values()].flat(), ...tasks, ...members.filter(Boolean)];
}

async function* entriesOf(daemon: Requester, id: string): AsyncGenerator<Entry> {
  const conversation = createConversation();
  for await (const event of journalEvents(daemon, id)) {
    extendConversation(conversation, event);
    // Only the calls of the last reply can still change.
    yield* conversation.entries.splice(0, conversation.callsAt);
    conversation.callsAt = 0;
  }
  yield* [...conversation.entries, ...conversation.unheard];
}

import type { Connection } from '../../shared/client/connection.ts';
import { showRequests } from '../../shared/client/requests.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import type { Store } from '../../shared/client/store.ts';
import type { Editor } from './editor.ts';
import type { Narrator } from './narrator.ts';
import { askInEditor } from './requests.ts';

/** Deltas that come within this time are sent as one. */
const GATHER_MS = 30;

/** Resolves once the editor has been told all that there is so far. `ended` then resolves once it has been told the end. */
export async function watchTurn(
  daemon: Connection,
  store: Store,
  editor: Editor,
  narrator: Narrator,
): Promise<{ ended: Promise<AgentRecord> }> {
  const id = editor.sessionId;
  const [conversation, first] = await Promise.all([store.follow(id), store.request('show', { id })]);
  let timer: NodeJS.Timeout | undefined;
  function tell(record = store.agents.get(id) ?? first): void {
    clearTimeout(timer);
    timer = undefined;
    narrator.tell(conversation, record, store.agents);
  }
  const unsubscribe = store.subscribe(() => (timer ??= setTimeout(tell, GATHER_MS)));
  tell();

  async function end(): Promise<AgentRecord> {
    try {
      // On the store's own connection, so that the last events come first.
      const record = await store.request('wait', { id });
      await store.follow(id);
      tell(record);
      return record;
    } finally {
      unsubscribe();
      clearTimeout(timer);
    }
  }

  void showRequests(daemon, id, (request, closed) => {
    tell();
    const isOwnCall = request.agentId === id && request.kind === 'permission';
    void askInEditor(daemon, editor, request, isOwnCall ? narrator.callIdOf(request.summary) : undefined, closed);
  });
  return { ended: end() };
}

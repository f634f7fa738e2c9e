import type { McpServer, SessionModeState, StopReason } from '@agentclientprotocol/sdk';
import { currentCaller } from '../../shared/client/caller.ts';
import { connect } from '../../shared/client/connect.ts';
import type { Connection } from '../../shared/client/connection.ts';
import { showRequests } from '../../shared/client/requests.ts';
import type { Store } from '../../shared/client/store.ts';
import { serializer } from '../../shared/domain/async.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import { serveClientTools } from '../../shared/library/client-tools.ts';
import type { Caller, RunOptions } from '../../shared/protocol/api.ts';
import { gapBetweenForms } from '../../shared/view/answer-guard.ts';
import { callDaemon, openStore } from '../daemon.ts';
import { type Editor, modeIdOf, permissionsOf, SESSION_MODES } from './editor.ts';
import type { EditorTools } from './editor-tools.ts';
import { askInEditor } from './requests.ts';
import { UpdateSender } from './updates.ts';

/** Deltas that come within this time are sent as one. */
const GATHER_MS = 30;

const STOP_REASONS = new Map<unknown, StopReason>([
  [null, 'end_turn'],
  ['user', 'cancelled'],
  ['parent', 'cancelled'],
  ['max_steps', 'max_turn_requests'],
  ['budget', 'max_tokens'],
]);

/** One agent in an editor. It is connected only while a turn runs, so the daemon may restart between turns. */
export class Session {
  readonly #editor: Editor;
  readonly #caller: Caller;
  readonly #servers: McpServer[];
  /** What its agent will be created with. */
  #options: RunOptions;
  #updates: UpdateSender;
  #tools: Promise<EditorTools> | undefined;
  #watching: { ended: Promise<AgentRecord>; close(): void } | undefined;
  #contextWindow = 0;
  /** A cancel or a change of mode must not overtake the start of the turn that it is meant for. */
  readonly #inOrder = serializer();

  constructor(editor: Editor, cwd: string, options: RunOptions, servers: McpServer[]) {
    this.#editor = editor;
    this.#caller = { ...currentCaller(), cwd };
    this.#options = options;
    this.#servers = servers;
    this.#updates = new UpdateSender(editor);
  }

  /** Checks the set-up and, if the agent exists, replays it and stays with it while it runs. */
  async open(): Promise<SessionModeState> {
    const record = await recordOf(this.#editor.sessionId);
    const options = record ? {} : this.#options;
    const { mode, contextWindow } = await callDaemon('preview', { id: record?.id, caller: this.#caller, options });
    this.#contextWindow = contextWindow;
    if (record) await this.#watch(async () => {});
    const currentModeId = modeIdOf(record ?? { mode, planMode: this.#options.plan });
    return { currentModeId, availableModes: SESSION_MODES };
  }

  async prompt(text: string): Promise<StopReason> {
    const { ended } = await this.#inOrder(
      async () => (await this.#steer(text)) ?? this.#watch((daemon) => this.#send(daemon, text)),
    );
    const { reason, error, contextTokens } = await ended;
    this.#editor.update({ sessionUpdate: 'usage_update', used: contextTokens, size: this.#contextWindow });
    const stopReason = STOP_REASONS.get(reason);
    if (!stopReason) throw new AgentdError('unavailable', `${error} Another prompt continues the session.`);
    return stopReason;
  }

  cancel(): Promise<void> {
    return this.#inOrder(async () => {
      const watching = this.#watching;
      if (!watching) return;
      await callDaemon('kill', { ids: [this.#editor.sessionId] });
      await watching.ended;
    });
  }

  setMode(modeId: string): Promise<void> {
    const id = this.#editor.sessionId;
    return this.#inOrder(async () => {
      const change = permissionsOf(modeId);
      if (await recordOf(id)) await callDaemon('permissions', { id, ...change });
      this.#options = { ...this.#options, ...change };
    });
  }

  /** Disconnects, and leaves the agent running. */
  leave(): Promise<void> {
    return this.#inOrder(async () => {
      this.#watching?.close();
      await (await this.#tools)?.close();
    });
  }

  /** Gives the text to the turn that is being watched. If that is just ending, it waits for the end instead. */
  async #steer(text: string): Promise<{ ended: Promise<AgentRecord> } | undefined> {
    const watching = this.#watching;
    if (!watching) return undefined;
    this.#updates.typed.push(text);
    try {
      await callDaemon('send', { id: this.#editor.sessionId, text });
      return watching;
    } catch (error) {
      this.#updates.typed.pop();
      if (!(error instanceof AgentdError && error.code === 'conflict')) throw error;
      await watching.ended.catch(() => {});
      return undefined;
    }
  }

  async #send(daemon: Connection, text: string): Promise<void> {
    const id = this.#editor.sessionId;
    const caller = this.#caller;
    if (this.#servers.length > 0) await this.#serveEditorTools(daemon);
    if (await recordOf(id)) {
      const { type, mode, plan, ...options } = this.#options;
      await daemon.request('say', { id, caller, text, options });
    } else {
      await daemon.request('run', { id, caller, prompt: text, options: this.#options });
      this.#updates = new UpdateSender(this.#editor);
    }
    this.#updates.typed.push(text);
  }

  async #serveEditorTools(daemon: Connection): Promise<void> {
    this.#tools ??= import('./editor-tools.ts').then(({ startServers }) =>
      startServers(this.#servers, this.#caller.cwd),
    );
    const { tools, problems } = await this.#tools;
    for (const problem of problems.splice(0)) this.#editor.say('agent_message', `agentd: ${problem}\n\n`);
    await serveClientTools(daemon, tools);
  }

  /** Calls `begin`, then sends the editor what the agent does until its turn has ended. */
  async #watch(begin: (daemon: Connection) => Promise<void>): Promise<{ ended: Promise<AgentRecord> }> {
    const daemon = await connect(process.env);
    const store = await openStore(process.env);
    const close = () => [daemon, store].forEach((link) => link.close());
    try {
      await begin(daemon);
      const { ended } = await watchTurn(daemon, store, this.#editor, this.#updates);
      const watching = { ended, close };
      this.#watching = watching;
      void ended
        .catch(() => {})
        .then(() => {
          close();
          if (this.#watching === watching) this.#watching = undefined;
        });
      return watching;
    } catch (error) {
      close();
      throw error;
    }
  }
}

/** Resolves once the editor has been told all that there is so far. `ended` then resolves once it has been told the end. */
async function watchTurn(
  daemon: Connection,
  store: Store,
  editor: Editor,
  updates: UpdateSender,
): Promise<{ ended: Promise<AgentRecord> }> {
  const id = editor.sessionId;
  const [conversation, first] = await Promise.all([store.follow(id), store.request('show', { id })]);
  let timer: NodeJS.Timeout | undefined;
  function sendNew(record = store.agents.get(id) ?? first): void {
    clearTimeout(timer);
    timer = undefined;
    updates.sendNew(conversation, record, store.agents);
  }
  const unsubscribe = store.subscribe(() => (timer ??= setTimeout(sendNew, GATHER_MS)));
  sendNew();

  async function end(): Promise<AgentRecord> {
    try {
      // On the store's own connection, so that the last events come first.
      const record = await store.request('wait', { id });
      await store.follow(id);
      sendNew(record);
      return record;
    } finally {
      unsubscribe();
      clearTimeout(timer);
    }
  }

  let gap: Promise<void> | undefined;
  // On the store's connection too, so that a call is known before its request.
  void showRequests(store, id, async (request, closed) => {
    if (gap) await gap;
    if (closed.aborted) return;
    closed.addEventListener('abort', () => (gap = gapBetweenForms()));
    sendNew();
    const isOwnCall = request.agentId === id && request.kind === 'permission';
    void askInEditor(daemon, editor, request, isOwnCall ? updates.callIdOf(request.summary) : undefined, closed);
  });
  return { ended: end() };
}

/** Null unless this is the whole id of an agent. */
export async function recordOf(id: string): Promise<AgentRecord | null> {
  if (!/^a[0-9a-f]{8}$/.test(id)) return null;
  return callDaemon('show', { id }).catch((error) => {
    if (error instanceof AgentdError && error.code === 'unknown') return null;
    throw error;
  });
}

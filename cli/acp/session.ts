import type { McpServer, SessionModeState, StopReason } from '@agentclientprotocol/sdk';
import { currentCaller } from '../../shared/client/caller.ts';
import { connect } from '../../shared/client/connect.ts';
import type { Connection } from '../../shared/client/connection.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import { serveClientTools } from '../../shared/library/client-tools.ts';
import type { Caller, RunOptions } from '../../shared/protocol/api.ts';
import { ask, openStore } from '../daemon.ts';
import { recordOf } from './agents.ts';
import type { Editor } from './editor.ts';
import type { EditorTools } from './editor-tools.ts';
import { modeIdOf, permissionsOf, SESSION_MODES } from './modes.ts';
import { Narrator } from './narrator.ts';
import { watchTurn } from './watch-turn.ts';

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
  #narrator: Narrator;
  #tools: Promise<EditorTools> | undefined;
  #watching: { ended: Promise<AgentRecord>; close(): void } | undefined;
  #contextWindow = 0;
  /** A cancel or a change of mode must not overtake the start of the turn that it is meant for. */
  #queue: Promise<unknown> = Promise.resolve();

  constructor(editor: Editor, cwd: string, options: RunOptions, servers: McpServer[]) {
    this.#editor = editor;
    this.#caller = { ...currentCaller(), cwd };
    this.#options = options;
    this.#servers = servers;
    this.#narrator = new Narrator(editor);
  }

  /** Checks the set-up and, if the agent exists, replays it and stays with it while it runs. */
  async open(): Promise<SessionModeState> {
    const record = await recordOf(this.#editor.sessionId);
    const options = record ? {} : this.#options;
    const { mode, contextWindow } = await ask('preview', { id: record?.id, caller: this.#caller, options });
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
      await ask('kill', { ids: [this.#editor.sessionId] });
      await watching.ended;
    });
  }

  setMode(modeId: string): Promise<void> {
    const id = this.#editor.sessionId;
    return this.#inOrder(async () => {
      const change = permissionsOf(modeId);
      if (await recordOf(id)) await ask('permissions', { id, ...change });
      this.#options = { ...this.#options, ...change };
    });
  }

  /** Its agent goes on. */
  leave(): Promise<void> {
    return this.#inOrder(async () => {
      this.#watching?.close();
      await (await this.#tools)?.close();
    });
  }

  #inOrder<T>(action: () => Promise<T>): Promise<T> {
    const done = this.#queue.then(action);
    this.#queue = done.catch(() => {});
    return done;
  }

  /** Gives the text to the turn that is being watched. If that is just ending, it waits for the end instead. */
  async #steer(text: string): Promise<{ ended: Promise<AgentRecord> } | undefined> {
    const watching = this.#watching;
    if (!watching) return undefined;
    this.#narrator.typed.push(text);
    try {
      await ask('send', { id: this.#editor.sessionId, text });
      return watching;
    } catch (error) {
      this.#narrator.typed.pop();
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
      this.#narrator = new Narrator(this.#editor);
    }
    this.#narrator.typed.push(text);
  }

  async #serveEditorTools(daemon: Connection): Promise<void> {
    this.#tools ??= import('./editor-tools.ts').then(({ startServers }) =>
      startServers(this.#servers, this.#caller.cwd),
    );
    const { tools, problems } = await this.#tools;
    for (const problem of problems.splice(0)) this.#editor.say('agent_message', `agentd: ${problem}\n\n`);
    await serveClientTools(daemon, tools);
  }

  /** Does `begin`, and stays with the agent until it is at rest. */
  async #watch(begin: (daemon: Connection) => Promise<void>): Promise<{ ended: Promise<AgentRecord> }> {
    const daemon = await connect(process.env);
    const store = await openStore(process.env);
    const close = () => [daemon, store].forEach((link) => link.close());
    try {
      await begin(daemon);
      const { ended } = await watchTurn(daemon, store, this.#editor, this.#narrator);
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

// The entry of `agentd acp`.
import { randomBytes } from 'node:crypto';
import { Readable, Writable } from 'node:stream';
import {
  agent,
  type AgentContext,
  type ClientCapabilities,
  ndJsonStream,
  type NewSessionRequest,
  PROTOCOL_VERSION,
  RequestError,
  type SessionInfo,
} from '@agentclientprotocol/sdk';
import { listPages } from '../../shared/client/pages.ts';
import { AgentdError, messageOf } from '../../shared/domain/errors.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { VERSION } from '../../shared/node/package.ts';
import type { RunOptions } from '../../shared/protocol/api.ts';
import { withDaemon } from '../daemon.ts';
import { inform, warn } from '../terminal/output.ts';
import { promptText } from './content.ts';
import { editorOf } from './editor.ts';
import { recordOf, Session } from './session.ts';

type Flags = Pick<RunOptions, 'type' | 'model' | 'mode' | 'allow' | 'deny' | 'plan' | 'budgetTokens' | 'budgetCost'> & {
  agentFile?: string[];
};

const MOST_LISTED = 200;

const CAPABILITIES = {
  loadSession: true,
  promptCapabilities: { embeddedContext: true },
  sessionCapabilities: { list: {}, close: {} },
};

export default async function serveAcp({ agentFile, ...flags }: Flags): Promise<void> {
  if (process.stdin.isTTY) inform('This speaks ACP on stdin and stdout, for an editor that starts it. Ctrl-D ends it.');
  const sessions = new Map<string, Session>();
  let capabilities: ClientCapabilities = {};

  async function open(id: string, client: AgentContext, { cwd, mcpServers }: NewSessionRequest) {
    await sessions.get(id)?.leave();
    const options = { ...flags, agentFiles: agentFile, onAsk: 'wait' as const };
    const session = new Session(editorOf(client, id, capabilities), cwd, options, mcpServers);
    const modes = await session.open();
    sessions.set(id, session);
    return modes;
  }

  function sessionOf(id: string): Session {
    const session = sessions.get(id);
    if (!session) throw noSession(id);
    return session;
  }

  const connection = agent({ name: 'agentd' })
    .onRequest('initialize', ({ params }) => {
      capabilities = params.clientCapabilities ?? {};
      const agentInfo = { name: 'agentd', version: VERSION };
      return { protocolVersion: PROTOCOL_VERSION, agentCapabilities: CAPABILITIES, authMethods: [], agentInfo };
    })
    .onRequest('session/new', ({ params, client }) =>
      withMessage(async () => {
        const sessionId = await freeId();
        return { sessionId, modes: await open(sessionId, client, params) };
      }),
    )
    .onRequest('session/load', ({ params, client }) =>
      withMessage(async () => {
        if (!(await recordOf(params.sessionId))) throw noSession(params.sessionId);
        return { modes: await open(params.sessionId, client, params) };
      }),
    )
    .onRequest('session/list', ({ params }) => withMessage(async () => ({ sessions: await listSessions(params.cwd) })))
    .onRequest('session/prompt', ({ params, signal }) =>
      withMessage(async () => {
        const session = sessionOf(params.sessionId);
        // The signal is also aborted when the editor exits, which leaves the agent running.
        signal.addEventListener('abort', () => process.stdin.readable && void session.cancel().catch(() => {}));
        return { stopReason: await session.prompt(promptText(params.prompt)) };
      }),
    )
    .onRequest('session/set_mode', ({ params }) =>
      withMessage(() => sessionOf(params.sessionId).setMode(params.modeId)),
    )
    .onRequest('session/close', ({ params: { sessionId } }) =>
      withMessage(async () => {
        const session = sessionOf(sessionId);
        sessions.delete(sessionId);
        await session.cancel().finally(() => session.leave());
      }),
    )
    .onNotification('session/cancel', ({ params }) =>
      sessions
        .get(params.sessionId)
        ?.cancel()
        .catch((error) => warn(messageOf(error))),
    )
    .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin) as ReadableStream));

  await connection.closed;
  await Promise.all([...sessions.values()].map((session) => session.leave()));
}

/** A session's id is its agent's, which is created only by the first prompt: editors open many that are never used. */
async function freeId(): Promise<string> {
  const id = `a${randomBytes(4).toString('hex')}`;
  return (await recordOf(id)) ? freeId() : id;
}

const noSession = (id: string) =>
  new RequestError(-32002, `There is no session "${oneLine(id, 40)}". It was removed, or never had a prompt.`);

/** The SDK would call anything else "Internal error". */
async function withMessage<T>(action: () => Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (error) {
    if (error instanceof RequestError) throw error;
    throw new RequestError(error instanceof AgentdError && error.code === 'usage' ? -32602 : -32603, messageOf(error));
  }
}

/** The latest root agents, wherever they were started from. */
const listSessions = (folder: string | null | undefined): Promise<SessionInfo[]> =>
  withDaemon(async (daemon) => {
    const sessions: (SessionInfo & { updatedAt: string })[] = [];
    for await (const page of listPages(daemon, true)) {
      for (const { id, sessionId, cwd, description, guest, endedAt, startedAt, createdAt } of page.records) {
        if (id !== sessionId || guest || (folder && cwd !== folder)) continue;
        sessions.push({ sessionId, cwd, title: description, updatedAt: endedAt ?? startedAt ?? createdAt });
      }
    }
    return sessions.toSorted((a, b) => b.updatedAt.localeCompare(a.updatedAt)).slice(0, MOST_LISTED);
  });

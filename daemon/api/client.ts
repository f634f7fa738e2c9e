import { setMaxListeners } from 'node:events';
import type { Duplex } from 'node:stream';
import type { Logger } from 'pino';
import type { WebSocket } from 'ws';
import * as z from 'zod';
import { AgentdError } from '../../shared/domain/errors.ts';
import { parseJson } from '../../shared/domain/json.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { checkBuild } from '../../shared/node/build.ts';
import { type Caller, type ClientApi, type Method, PARAMS, type Results } from '../../shared/protocol/api.ts';
import type { ClientToolsApi } from '../../shared/protocol/client-tools.ts';
import { errorFrame, type Frame, Peer, RpcError } from '../../shared/protocol/peer.ts';
import { checkMayCall, type Role } from './access.ts';
import { ClientCalls } from './client-calls.ts';

/** Past this, a client's requests wait and its events are dropped until it has caught up. */
const MAX_UNREAD_BYTES = 4 * 1024 * 1024;
const MAX_OPEN_REQUESTS = 10_000;
/** Events are sent together, since waking a client for each costs more than the event did. No request or answer waits. */
const GATHER_MS = 25;
const MOST_GATHERED = 64;

/** The `flush` of each client for which events are gathered. */
const unsent = new Set<() => void>();

/** Call it before the daemon exits, so that its clients and web pages get their last events. */
export function sendGatheredEvents(): void {
  for (const flush of unsent) flush();
}

const requestFrame = z.object({
  jsonrpc: z.literal('2.0'),
  id: z.union([z.string(), z.number()]).optional(),
  method: z.string(),
  params: z.unknown().optional(),
});

export type Methods = {
  [M in Method]: (params: z.output<(typeof PARAMS)[M]>, client: Client) => Results[M] | Promise<Results[M]>;
};

export interface WebPage {
  callerFor(method: Method): Caller;
}

/** One connection, as methods see it. */
export interface Client {
  peer: Peer<ClientApi & ClientToolsApi>;
  gone: AbortSignal;
  roles: Set<Role>;
  hasGreeted: boolean;
  calls: ClientCalls;
  isBehind(): boolean;
  onceCaughtUp(listener: () => void): void;
}

/** `page` is set for the web page, which has no folder or environment of its own and is given those of `agentd web`. */
export function serveClient(link: WebSocket, socket: Duplex, log: Logger, methods: Methods, page?: WebPage): void {
  const gone = new AbortController();
  setMaxListeners(0, gone.signal);
  let openRequests = 0;
  /** Requests that follow a `hello` wait for it, since it finds out who is asking. */
  let greeting: Promise<unknown> | undefined;

  const gathered: Frame[] = [];
  let gathering: NodeJS.Timeout | undefined;

  function send(frame: Frame): void {
    gathered.push(frame);
    unsent.add(flush);
    if (frame.id !== undefined || gathered.length >= MOST_GATHERED) flush();
    else gathering ??= setTimeout(flush, GATHER_MS);
  }

  function flush(): void {
    clearTimeout(gathering);
    gathering = undefined;
    unsent.delete(flush);
    socket.cork();
    for (const frame of gathered.splice(0)) link.send(JSON.stringify(frame));
    socket.uncork();
    if (client.isBehind()) link.pause();
  }

  function dispatch(name: string, params: unknown): Promise<unknown> {
    const answer = greeting ? greeting.then(() => call(name, params)) : call(name, params);
    if (name === 'hello') greeting = answer.catch(() => {});
    return answer;
  }

  async function call(name: string, params: unknown): Promise<unknown> {
    if (!Object.hasOwn(PARAMS, name)) {
      throw new RpcError(
        'method',
        `This daemon has no method "${oneLine(name, 60)}". If it is older than you, run \`agentd restart\`.`,
      );
    }
    const method = name as Method;
    checkMayCall(method, client);
    if (openRequests >= MAX_OPEN_REQUESTS)
      throw new RpcError('request', `A connection may have ${MAX_OPEN_REQUESTS} open requests.`);
    const parsed = PARAMS[method].safeParse(params ?? {});
    if (!parsed.success) {
      const faults = parsed.error.issues
        .slice(0, 3)
        .map(({ path, message }) => `${path.join('.') || 'params'}: ${message}`);
      throw new RpcError('params', `Bad request for "${method}". ${faults.join('; ')}.`);
    }
    openRequests++;
    try {
      const given = page && 'caller' in parsed.data ? { ...parsed.data, caller: page.callerFor(method) } : parsed.data;
      return await methods[method](given as never, client);
    } catch (error) {
      if (!(error instanceof AgentdError) && !gone.signal.aborted)
        log.error({ method, err: error }, 'a request failed');
      if (mayLackFile(error)) checkBuild();
      throw error;
    } finally {
      openRequests--;
    }
  }

  const peer = new Peer<ClientApi & ClientToolsApi>(send, dispatch);
  const client: Client = {
    peer,
    gone: gone.signal,
    roles: new Set<Role>(page && ['page']),
    hasGreeted: false,
    calls: new ClientCalls(peer, gone.signal),
    isBehind: () => link.bufferedAmount > MAX_UNREAD_BYTES,
    onceCaughtUp: (listener) => socket.once('drain', listener),
  };

  socket.on('drain', () => link.resume());
  link.on('message', (data: Buffer) => {
    try {
      client.peer.receive(parseFrame(data));
    } catch (error) {
      send(errorFrame(null, error));
    }
  });
  // ws has told the client why, as with 1009 for an oversized frame, and closes next.
  link.on('error', (error) => log.warn({ cause: error.message }, 'dropped a client'));
  link.on('close', () => {
    client.peer.close(new Error('the client is gone'));
    gone.abort();
  });
}

/** Whether it can come from a file of the package that is gone, also where the failure was put in other words. */
const mayLackFile = (error: unknown): boolean =>
  !(error instanceof AgentdError) || /Cannot find (module|package)|ENOENT/.test(error.message);

function parseFrame(data: Buffer): z.infer<typeof requestFrame> {
  const value = parseJson(data.toString());
  if (value === undefined)
    throw new RpcError('parse', 'The frame is not JSON. Send one JSON-RPC 2.0 request in each frame.');
  const { data: frame } = requestFrame.safeParse(value);
  if (!frame)
    throw new RpcError('request', 'The frame is no request. Send {"jsonrpc":"2.0","id":1,"method":"...","params":{}}.');
  return frame;
}

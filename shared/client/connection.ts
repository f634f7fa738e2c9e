import { once } from 'node:events';
import { createConnection, type Socket } from 'node:net';
import WebSocket from 'ws';
import { AgentdError, errnoOf, messageOf } from '../domain/errors.ts';
import { logsPath, socketPath, withSocketPath } from '../node/home.ts';
import type { ClientApi, DaemonApi } from '../protocol/api.ts';
import { type Frame, Peer } from '../protocol/peer.ts';
import type { ClientToolsApi } from '../protocol/client-tools.ts';
import { MAX_FRAME_BYTES } from '../protocol/version.ts';

/** A daemon that is well answers a ping at once, whatever its agents do. */
const SILENT_SECONDS = 10;

/** Nothing listens, or what listened is just leaving. */
const NO_DAEMON = ['ENOENT', 'ENOTDIR', 'ECONNREFUSED', 'ECONNRESET', 'EPIPE'];

export interface Connection {
  request: Peer<DaemonApi>['request'];
  /** Sets the handler of the daemon's notifications. */
  listen(listener: ClientApi & Partial<ClientToolsApi>): void;
  closed: Promise<void>;
  close: () => void;
}

/** Connects to the home's daemon without greeting it, or gives null when none runs. */
export async function openConnection(home: string): Promise<Connection | null> {
  const socket = withSocketPath(home, (path) => createConnection(path));
  const link = new WebSocket('ws://localhost', {
    createConnection: () => socket,
    perMessageDeflate: false,
    maxPayload: 0,
  });
  let listener: ClientApi | undefined;
  const peer = new Peer<DaemonApi>(
    (frame) => link.send(encode(frame)),
    (method, params) => listener?.[method as keyof ClientApi]?.(params as never),
  );
  link.on('message', (data: Buffer) => peer.receive(JSON.parse(data.toString()) as Frame));
  // A close follows every error.
  link.on('error', () => {});
  link.on('close', () => peer.close(lostError(home)));
  watchForSilence(socket, link, () => {
    peer.close(frozenError(home));
    socket.destroy(frozenError(home));
  });

  try {
    await once(link, 'open');
  } catch (error) {
    if (NO_DAEMON.includes(errnoOf(error) ?? '')) return null;
    throw error instanceof AgentdError ? error : unreachableError(home, error);
  }
  return {
    request: (method, params) => peer.request(method, params),
    listen(next) {
      listener = next;
    },
    closed: new Promise((resolve) => link.once('close', () => resolve())),
    close: () => link.terminate(),
  };
}

/** The daemon would hang up on an oversized frame, which looks like a crash and fails every other open request. */
function encode(frame: Frame): string {
  const text = JSON.stringify(frame);
  if (Buffer.byteLength(text) <= MAX_FRAME_BYTES) return text;
  throw new AgentdError('usage', `The request is over ${MAX_FRAME_BYTES / 2 ** 20} MiB. Send less at a time.`);
}

/** Counts ticks instead of reading the clock, so that a client which was itself suspended blames nobody. */
function watchForSilence(socket: Socket, link: WebSocket, giveUp: () => void): void {
  let heardBytes = 0;
  let silentTicks = 0;
  const timer = setInterval(() => {
    silentTicks = socket.bytesRead === heardBytes ? silentTicks + 1 : 0;
    heardBytes = socket.bytesRead;
    if (silentTicks >= SILENT_SECONDS) giveUp();
    else if (silentTicks > 0 && link.readyState === WebSocket.OPEN) link.ping();
  }, 1000).unref();
  socket.once('close', () => clearInterval(timer));
}

const lostError = (home: string) =>
  new AgentdError(
    'unavailable',
    `Lost the connection to the daemon. "agentd ps -a" shows what became of its agents; its log is in ${logsPath(home)}.`,
  );

const frozenError = (home: string) =>
  new AgentdError(
    'unavailable',
    `The daemon has not answered for ${SILENT_SECONDS} seconds: it is frozen or the machine is overloaded. ` +
      `Try again, or end its process (the pid is in its log, in ${logsPath(home)}); its agents can then be resumed.`,
  );

const unreachableError = (home: string, cause: unknown) =>
  new AgentdError(
    'unavailable',
    `Cannot talk to a daemon at ${socketPath(home)}: ${messageOf(cause)}. Check that AGENTD_HOME is a folder of your own.`,
  );

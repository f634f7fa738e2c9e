import { WebSocket } from 'ws';
import { messageOf } from '../../../shared/domain/errors.ts';
import { MAX_FRAME_BYTES } from '../../../shared/protocol/version.ts';
import { NAME_HEADER } from '../link.ts';
import { LOCKS } from '../queue.ts';
import { HostedAgent } from './hosted-agent.ts';
import type { Machine } from './machine.ts';

/** A runner that is cut off cannot learn that its lock has run out, so it gives up when that would have. */
const SILENCE_MS = LOCKS.lockDuration;

interface TakenTicket {
  id: string;
  url: string;
  fenced: AbortSignal;
  setWaiting: (isWaiting: boolean) => void;
}

/** Serves one ticket for as long as its link lasts, and leaves nothing of it. Rejects if there never was a link. */
export async function serveTicket(machine: Machine, { id, url, fenced, setWaiting }: TakenTicket): Promise<void> {
  const socket = new WebSocket(`${url}/${id}`, {
    headers: { authorization: `Bearer ${machine.token}`, [NAME_HEADER]: machine.name },
    maxPayload: MAX_FRAME_BYTES,
    perMessageDeflate: false,
  });
  const hosted = new HostedAgent(machine, id, socket, setWaiting);
  const hangUp = () => socket.terminate();
  const silence = setTimeout(hangUp, SILENCE_MS);
  fenced.addEventListener('abort', hangUp);
  let failure: unknown;
  let isKnown = false;
  socket
    .on('open', () => (isKnown = true))
    .on('ping', () => silence.refresh())
    .on('message', () => silence.refresh())
    .on('error', (error) => (failure ??= error))
    .on('unexpected-response', (_, { statusCode }) => {
      // The agent was stopped, or has been given another ticket.
      isKnown = statusCode === 410;
      failure = `HTTP ${statusCode}`;
      hangUp();
    });
  await new Promise((resolve) => socket.once('close', resolve));
  clearTimeout(silence);
  await hosted.leave();
  if (!isKnown) throw new Error(`cannot reach the daemon at ${url} (${messageOf(failure)})`);
}

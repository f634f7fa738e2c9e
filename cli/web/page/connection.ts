import { AgentdError } from '../../../shared/domain/errors.ts';
import type { Caller, ClientApi, DaemonApi } from '../../../shared/protocol/api.ts';
import { type Frame, Peer } from '../../../shared/protocol/peer.ts';
import { PROTOCOL_VERSION } from '../../../shared/protocol/version.ts';
import type { StoreConnection } from '../../../shared/client/store.ts';
import { heldToken } from './token.ts';

/** A placeholder. The daemon uses the folder and environment of `agentd web` instead. */
export const CALLER: Caller = { cwd: '', env: {} };

export async function openConnection(): Promise<StoreConnection> {
  const token = heldToken();
  const lost = new AgentdError('unavailable', 'The daemon does not answer. `agentd web` starts it.');
  const { ok } = await fetch('/check', { headers: { authorization: `Bearer ${token}` } }).catch(() => {
    throw lost;
  });
  if (!ok)
    throw new AgentdError(
      'refused',
      'This address has no valid token. Run `agentd web`, and open the one that it prints. This tab then loads too.',
    );

  const socket = new WebSocket(`ws://${location.host}`, ['agentd', token]);
  let listener: ClientApi | undefined;
  const peer = new Peer<DaemonApi>(
    (frame) => socket.send(JSON.stringify(frame)),
    (method, params) => listener?.[method as keyof ClientApi]?.(params as never),
  );
  socket.onmessage = ({ data }) => peer.receive(JSON.parse(data) as Frame);
  const closed = new Promise<void>((resolve) => (socket.onclose = () => resolve(peer.close(lost))));
  await Promise.race([new Promise((resolve) => (socket.onopen = resolve)), closed]);
  await peer.request('hello', { protocol: PROTOCOL_VERSION, version: 'web' }).catch((error) => {
    socket.close();
    // The daemon's own advice is to restart it, but it serves the page that fits it.
    if (error.code !== 'version') throw error;
    throw new AgentdError('version', 'The daemon is now another version of agentd. Reload this page.');
  });
  return {
    request: (method, params) => peer.request(method, params),
    listen: (next) => void (listener = next),
    closed,
    close: () => socket.close(),
  };
}

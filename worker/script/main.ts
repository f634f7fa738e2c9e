// The process in which one workflow's script runs.
import { type Envelope, READY } from '../../shared/protocol/link.ts';
import { dispatchTo, Peer } from '../../shared/protocol/peer.ts';
import type { ScriptHostLink, ScriptLink } from '../../shared/protocol/script.ts';
import { ScriptRun } from './run.ts';

const send = (message: Envelope | typeof READY) => process.send?.(message, undefined, undefined, () => {});

const daemon: Peer<ScriptHostLink> = new Peer(
  (frame) => send({ turn: '', frame }),
  dispatchTo<ScriptLink>(new ScriptRun(() => daemon)),
);
process.on('message', ({ frame }: Envelope) => daemon.receive(frame));
process.on('disconnect', () => process.exit());
send(READY);

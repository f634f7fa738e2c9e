import { deferred } from '../../shared/domain/deferred.ts';
import type { Turn } from './turn.ts';

/** A freeze that overlapped a thaw could undo it, so each turn's are done in order. */
const lastChange = new WeakMap<Turn, Promise<void>>();

/**
 * Stops a turn's commands and clocks. Its worker is left idle rather than stopped: it is refused every step and call,
 * and can still clean up if the daemon dies.
 */
export async function pauseTurn(turn: Turn): Promise<void> {
  if (turn.pause || turn.signal.aborted) return;
  const { promise: over, resolve } = deferred<void>();
  turn.pause = {
    over: turn.heldUp('paused', null, over),
    end() {
      turn.pause = undefined;
      resolve();
    },
  };
  turn.lease?.peer.notify('setPaused', { paused: true });
  await signalProcesses(turn);
}

export async function unpauseTurn(turn: Turn): Promise<void> {
  const { pause } = turn;
  if (!pause) return;
  pause.end();
  turn.lease?.peer.notify('setPaused', { paused: false });
  await Promise.all([pause.over, signalProcesses(turn)]);
}

/** Catches a command that was granted just before a pause, and started just after. */
export async function refreeze(turn: Turn): Promise<void> {
  if (turn.pause) await signalProcesses(turn);
}

function signalProcesses(turn: Turn): Promise<void> {
  const change = () => turn.processes.setFrozen(turn.pause !== undefined);
  const changing = (lastChange.get(turn) ?? Promise.resolve()).then(change, change);
  lastChange.set(turn, changing);
  return changing;
}

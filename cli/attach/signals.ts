import { constants } from 'node:os';

/** Handles `signals` until the returned function is called. */
export function onSignals(signals: NodeJS.Signals[], handle: (signal: NodeJS.Signals) => void): () => void {
  for (const signal of signals) process.on(signal, handle);
  return () => {
    for (const signal of signals) process.off(signal, handle);
  };
}

/** The exit code by which a shell reports a signal. */
export const exitCodeOfSignal = (signal: NodeJS.Signals): number => 128 + constants.signals[signal];

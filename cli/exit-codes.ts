import { constants } from 'node:os';
import { codeOf } from '../shared/domain/errors.ts';
import type { AgentRecord } from '../shared/domain/record.ts';

export const EXIT = { ok: 0, failed: 1, usage: 2, noDaemon: 3, timedOut: 124, killed: 130 } as const;

export function exitCodeOfError(error: unknown): number {
  const isCallersFault = ['usage', 'config', 'unknown'].includes(codeOf(error));
  return isCallersFault ? EXIT.usage : EXIT.failed;
}

export function exitCodeOfAgent({ status, reason }: AgentRecord): number {
  if (status === 'completed') return EXIT.ok;
  if (status === 'killed') return EXIT.killed;
  return reason === 'timeout' ? EXIT.timedOut : EXIT.failed;
}

/** Handles `signals` until the returned function is called. */
export function onSignals(signals: NodeJS.Signals[], handle: (signal: NodeJS.Signals) => void): () => void {
  for (const signal of signals) process.on(signal, handle);
  return () => {
    for (const signal of signals) process.off(signal, handle);
  };
}

/** The exit code by which a shell reports a signal. */
export const exitCodeOfSignal = (signal: NodeJS.Signals): number => 128 + constants.signals[signal];

import type { Envelope } from '../../../shared/protocol/link.ts';
import type { Processes } from '../processes.ts';

/** Where workers run. */
export interface Host<Turn = unknown> {
  /** A worker that is ready for a turn. Rejects if none can be started, or with the signal's reason. */
  acquire(signal: AbortSignal, turn: Turn): Promise<Worker>;
  /** A hint that this many more turns are about to ask. */
  expect?(count: number): void;
  close(): Promise<void>;
}

export interface Worker {
  /** Null on another machine, where `processes` is the way to reach it. */
  readonly pid: number | null;
  readonly processes?: Processes;
  /** On another machine, it takes that machine's slots and none of the daemon's. */
  readonly slot?: Slot;
  send(envelope: Envelope): void;
  /** Replaces the listeners of the turn before. */
  listen(listeners: WorkerListeners): void;
  /** Returns a worker whose turn ended cleanly to its pool. */
  release(): void;
  /** Signals it to end, if the host can do so without the worker's help. */
  interrupt(): void;
  destroy(): Promise<void>;
}

export interface WorkerListeners {
  message(envelope: Envelope): void;
  exit(how: string): void;
}

/** A turn's hold on one of a machine's slots. */
export interface Slot {
  take(): Promise<void>;
  leave(): void;
}

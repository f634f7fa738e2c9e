import type { ResourceUse } from '../../shared/protocol/api.ts';
import type { Gate, Network } from './network/network.ts';

export interface EndOfWork {
  /** Its loop ended by itself, so the worker may serve again. */
  isWorkerSound: boolean;
  hasRunCommands: boolean;
}

/** A turn's worker and commands. Only the machine that they are on may signal them or look them up. */
export interface Processes {
  /** The groups that its commands lead, numbered as on that machine. */
  readonly groups: Set<number>;
  /** How many still have a process. `groups` lags a little, and a sandbox's last process outlives its command. */
  liveGroups(): Promise<number>;
  /** Resolves once they are gone. */
  end(ending: EndOfWork, forced: AbortSignal): Promise<void>;
  endCommand(taskId: string): Promise<void>;
  setFrozen(isFrozen: boolean): Promise<void>;
  /** The bytes in use, if they are over the limit. */
  overMemory(limit: number): Promise<number | null>;
  /** Set when they are on another machine, which then measures and confines them. */
  readonly remote?: {
    measure(): Promise<ResourceUse | null>;
    hasSandbox(): boolean;
    /** How many runners have been given the turn so far. */
    runners(): number;
    /** What the runner's copy has gained so far is the set-up's, and need not be sent back. */
    markSetUp(): Promise<void>;
    exists(path: string): Promise<boolean>;
    /** `gate` decides on its commands' connections from now on. */
    network(gate: Gate): Network;
  };
}

import type { Duplex } from 'node:stream';
import type { Destination } from '../../../shared/domain/destination.ts';

/** Decides on the connections of an agent's commands. */
export interface Gate {
  /** Gives the addresses that may be connected to, or throws an `AgentdError`. */
  admit(destination: Destination): Promise<string[]>;
  /** Whether an external agent asks its model there, which no package manager has a say in. */
  isProvider?(destination: Destination): boolean;
  /** The ports of a host that are worth a question, or are allowed. */
  portsOf(host: string): Promise<number[]>;
}

/** An agent's network, on this machine or on its runner. */
export interface Network {
  /** Those of that machine's package managers. */
  registries(): Promise<Destination[]>;
  /** A host's addresses, as that machine finds them. */
  resolve(host: string): Promise<string[]>;
  /** Takes note of the servers that have come and gone on that machine's loopback. */
  refresh(): void;
  /** A connection to one of the agent's own servers, if it listens on that port. */
  connect(port: number): Promise<Duplex | undefined>;
}

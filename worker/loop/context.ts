import type { DaemonLink, Job } from '../../shared/protocol/link.ts';
import type { Peer } from '../../shared/protocol/peer.ts';
import type { Commands } from '../commands/commands.ts';

/** One turn, and what the loop needs in order to run it. */
export interface LoopContext {
  job: Job;
  daemon: Peer<DaemonLink>;
  commands: Commands;
  signal: AbortSignal;
}

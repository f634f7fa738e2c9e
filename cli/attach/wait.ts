import type { AgentRecord } from '../../shared/domain/record.ts';
import { inform } from '../terminal/output.ts';
import { type Follower, kindOf } from './follower.ts';
import { exitCodeOfSignal, onSignals } from './signals.ts';

/** Follows an agent or a swarm to its end. One of `signals` ends this process instead, and leaves it running. */
export function waitOrDetach(follower: Follower, record: AgentRecord, signals: NodeJS.Signals[]): Promise<AgentRecord> {
  const release = onSignals(signals, (signal) => {
    follower.progress.close();
    inform(`Detached, and the ${kindOf(record.id)} goes on. To collect its result: agentd wait ${record.id}`);
    process.exit(exitCodeOfSignal(signal));
  });
  return follower.follow(record).finally(release);
}

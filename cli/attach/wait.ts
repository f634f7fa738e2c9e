import type { Connection } from '../../shared/client/connection.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import { inform } from '../terminal/output.ts';
import type { Progress } from './progress.ts';
import { exitCodeOfSignal, onSignals } from './signals.ts';

/** Waits for an agent to end. One of `signals` ends this process instead, and leaves the agent running. */
export function waitOrDetach(
  connection: Connection,
  id: string,
  progress: Progress,
  signals: NodeJS.Signals[],
): Promise<AgentRecord> {
  const release = onSignals(signals, (signal) => {
    progress.close();
    inform(`Detached, and the agent goes on. To collect its answer: agentd wait ${id}`);
    process.exit(exitCodeOfSignal(signal));
  });
  return connection.request('wait', { id }).finally(release);
}

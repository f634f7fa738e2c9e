import type { Connection } from '../../shared/client/connection.ts';
import { type AgentRecord, isRunning } from '../../shared/domain/record.ts';
import { reportOutcome } from '../attach/outcome.ts';
import { showProgress } from '../attach/progress.ts';
import { waitOrDetach } from '../attach/wait.ts';
import { withDaemon } from '../daemon.ts';

export default async function wait(id: string, { json, quiet }: { json?: boolean; quiet?: boolean }): Promise<number> {
  const ended = await withDaemon(async (daemon) => {
    const record = await daemon.request('show', { id });
    return follow(daemon, record.id, isRunning(record) && !quiet);
  });
  return reportOutcome(ended, json);
}

async function follow(daemon: Connection, id: string, watch: boolean): Promise<AgentRecord> {
  const progress = await showProgress(daemon);
  try {
    const watching = watch ? daemon.request('watch', { id }) : null;
    const [ended] = await Promise.all([waitOrDetach(daemon, id, progress, ['SIGINT', 'SIGTERM', 'SIGHUP']), watching]);
    return ended;
  } finally {
    progress.close();
  }
}

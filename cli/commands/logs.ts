import { journalPages } from '../../shared/client/pages.ts';
import { transcriptLines } from '../../shared/view/event-lines.ts';
import { onSignals } from '../attach/signals.ts';
import { withDaemon } from '../daemon.ts';
import { EXIT } from '../exit-codes.ts';
import { drained, printJson, printLines } from '../terminal/output.ts';

interface Flags {
  follow?: boolean;
  full?: boolean;
  json?: boolean;
}

export default async function logs(id: string, { follow, full = false, json }: Flags): Promise<void> {
  onSignals(['SIGINT'], () => process.exit(EXIT.killed));
  // With its reader gone, this command has nothing left to do.
  process.stdout.on('error', () => process.exit(EXIT.ok));
  await withDaemon(async (daemon) => {
    for await (const { events } of journalPages(daemon, id, { wait: follow })) {
      if (json) for (const event of events) printJson(event);
      else printLines(events.flatMap((event) => transcriptLines(event, full)));
      await drained();
    }
  });
}

import { journalPages } from '../../shared/client/pages.ts';
import { transcriptLines } from '../../shared/view/event-lines.ts';
import { withDaemon } from '../daemon.ts';
import { EXIT, onSignals } from '../exit-codes.ts';
import { drained, exitWhenUnread, printJson, printLines } from '../terminal/output.ts';

interface Flags {
  follow?: boolean;
  full?: boolean;
  json?: boolean;
}

export default async function logs(id: string, { follow, full = false, json }: Flags): Promise<void> {
  onSignals(['SIGINT'], () => process.exit(EXIT.killed));
  exitWhenUnread();
  await withDaemon(async (daemon) => {
    for await (const { events } of journalPages(daemon, id, { wait: follow })) {
      if (json) for (const event of events) printJson(event);
      else printLines(events.flatMap((event) => transcriptLines(event, full)));
      await drained();
    }
  });
}

import { pathToFileURL } from 'node:url';
import { daemonStatus } from '../../shared/client/connect.ts';
import { homeOf } from '../../shared/node/home.ts';
import { entryPath } from '../../shared/node/package.ts';
import { withDaemon } from '../daemon.ts';
import { inform } from '../terminal/output.ts';

export default async function start({ foreground }: { foreground?: boolean }): Promise<void> {
  if (foreground && !(await daemonStatus(homeOf(process.env)))) {
    // From here on this process is the daemon, which handles signals and its own exit.
    await import(pathToFileURL(entryPath('daemon')).href);
    return;
  }
  await withDaemon(({ daemon, wasRunning }) =>
    inform(`${wasRunning ? 'The daemon is already running' : 'Started the daemon'} (pid ${daemon.pid}).`),
  );
}

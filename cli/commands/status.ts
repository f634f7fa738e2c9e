import { daemonStatus } from '../../shared/client/connect.ts';
import { formatDuration } from '../../shared/domain/duration.ts';
import { homeOf } from '../../shared/node/home.ts';
import type { DaemonStatus } from '../../shared/protocol/api.ts';
import { counted } from '../../shared/view/numbers.ts';
import { warnIfOutdated } from '../daemon.ts';
import { EXIT } from '../exit-codes.ts';
import { print, printJson } from '../terminal/output.ts';

export default async function status({ json }: { json?: boolean }): Promise<number> {
  const home = homeOf(process.env);
  const daemon = await daemonStatus(home);
  if (json) printJson(daemon ?? { running: false, pid: null, version: null, home });
  else print(daemon ? `The daemon is ${describeDaemon(daemon)}.` : `No daemon is running in ${home}.`);
  if (daemon) warnIfOutdated(daemon);
  return daemon ? EXIT.ok : EXIT.noDaemon;
}

export function describeDaemon({ pid, version, home, startedAt, agents }: DaemonStatus): string {
  const uptime = formatDuration(Date.now() - Date.parse(startedAt));
  return `running in ${home}: pid ${pid}, version ${version}, up ${uptime}, ${counted(agents, 'agent')} at work`;
}

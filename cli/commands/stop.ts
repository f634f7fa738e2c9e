import { stopDaemon } from '../../shared/client/stop.ts';
import { homeOf } from '../../shared/node/home.ts';
import { counted } from '../../shared/view/numbers.ts';
import { inform } from '../terminal/output.ts';

export default async function stop(): Promise<void> {
  const stopped = await stopDaemon(homeOf(process.env));
  inform(stopped ? 'Stopped the daemon.' : 'No daemon was running.');
  if (stopped?.interrupted.length) {
    const agents = counted(stopped.interrupted.length, 'agent');
    inform(`Interrupted ${agents}: "agentd ps -a" lists them, and "agentd resume ID" continues one.`);
  }
}

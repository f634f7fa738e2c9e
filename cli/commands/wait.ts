import { isRunning } from '../../shared/domain/record.ts';
import { createFollower, kindOf, type ShowFlags } from '../attach/follower.ts';
import { waitOrDetach } from '../attach/wait.ts';
import { withDaemon } from '../daemon.ts';

export default function wait(id: string, flags: ShowFlags): Promise<number> {
  return withDaemon(async (daemon) => {
    const record = await daemon.request('show', { id });
    const follower = await createFollower(kindOf(record.id), daemon, flags);
    const [ended] = await Promise.all([
      waitOrDetach(follower, record, ['SIGINT', 'SIGTERM', 'SIGHUP']),
      follower.watches && isRunning(record) ? daemon.request('watch', { id: record.id }) : null,
    ]).finally(() => follower.progress.close());
    return follower.report(ended);
  });
}

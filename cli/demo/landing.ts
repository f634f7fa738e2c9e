// The demo's second part: a swarm whose work is checked, and a merge queue that lands it.
import { connect } from '../../shared/client/connect.ts';
import type { Caller } from '../../shared/protocol/api.ts';
import { queueTally } from '../../shared/view/merge-queue.ts';
import { dim, strong } from '../../shared/view/text.ts';
import { showProgress } from '../attach/progress.ts';
import { EXIT } from '../exit-codes.ts';
import { inform, printLines } from '../terminal/output.ts';
import { CHECK, createShop, git, ITEMS, TEMPLATE } from './shop.ts';

const MEMBER_TIMEOUT_MS = 30_000;

export async function showLanding(caller: Caller, signal: AbortSignal): Promise<number> {
  inform('');
  inform(strong('Next, four agents work on a sample project in a temporary folder.'));
  inform(dim('One fails its tests alone, two conflict, and two fail only together.'));
  await createShop(caller);
  const daemon = await connect(caller.env);
  const progress = await showProgress(daemon);
  const type = (command: string) => progress.log(strong(`$ agentd ${command}`));
  signal.addEventListener('abort', () => daemon.close());
  try {
    signal.throwIfAborted();
    type(`swarm --worktree --verify '${CHECK}' --template '${TEMPLATE}' --items fruit.txt`);
    const options = { mode: 'yolo', worktree: true, verify: CHECK, timeoutMs: MEMBER_TIMEOUT_MS } as const;
    const { id } = await daemon.request('swarm', { caller, options, template: TEMPLATE, items: ITEMS, watch: true });
    await daemon.request('wait', { id });

    type(`merge ${id} --commit --verify '${CHECK}' --repair 1`);
    const started = await daemon.request('mergeQueue', { caller, id, verify: CHECK, repair: 1, watch: true });
    const queue = await daemon.request('wait', { id: started.id });
    progress.close();
    printLines(['', strong('git log --oneline'), await git(caller, 'log', '--oneline'), '', `${queueTally(queue)}.`]);
    return queue.status === 'completed' ? EXIT.ok : EXIT.failed;
  } finally {
    progress.close();
    daemon.close();
  }
}

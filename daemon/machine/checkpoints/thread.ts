// A thread that does the store's operations.
import { Worker } from 'node:worker_threads';
import { entryPath, loaderFlags } from '../../../shared/node/package.ts';
import { Peer } from '../../../shared/protocol/peer.ts';

type Link = Peer<Record<string, (args: unknown[]) => unknown>>;

/** It starts when it is needed, and ends after `idleMs` without work, unless it `isNeeded` then. */
export function threadOn(home: string, idleMs: number, isNeeded = () => false) {
  let link: Link | undefined;
  let open = 0;

  function start(): Link {
    const worker = new Worker(entryPath('store'), {
      execArgv: loaderFlags(),
      env: { AGENTD_HOME: home },
      // A scan makes much garbage, and the heap would grow to hold it.
      resourceLimits: { maxYoungGenerationSizeMb: 12 },
    });
    const idle = setTimeout(() => {
      if (open > 0 || isNeeded()) return void idle.refresh();
      link = undefined;
      void worker.terminate();
    }, idleMs).unref();
    const started: Link = new Peer(
      (frame) => {
        idle.refresh();
        worker.postMessage(frame);
      },
      () => {},
    );
    worker.on('message', (frame) => started.receive(frame));
    worker.on('error', (error) => {
      clearTimeout(idle);
      link = undefined;
      started.close(error);
    });
    return started;
  }

  /** Untyped, since the operations start threads too. `Store` gives it their types. */
  function perform(name: string, ...args: unknown[]): Promise<never> {
    const asked = (link ??= start()).request(name, args);
    open++;
    return asked.finally(() => open--) as never;
  }
  return { perform, warmUp: () => void (link ??= start()), isRunning: () => link !== undefined };
}

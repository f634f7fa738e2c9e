// A thread that does the store's operations.
import { Worker } from 'node:worker_threads';
import { entryPath, loaderFlags } from '../../../shared/node/package.ts';
import { Peer } from '../../../shared/protocol/peer.ts';

type Link = Peer<Record<string, (args: unknown[]) => never>>;
type Offer<Offered> = { [Name in keyof Offered]: (...args: never[]) => unknown };

/** Calls one of these functions by its name. */
export type Performer<Offered extends Offer<Offered>> = <Name extends keyof Offered & string>(
  name: Name,
  ...args: Parameters<Offered[Name]>
) => Promise<Awaited<ReturnType<Offered[Name]>>>;

export interface Thread<Offered extends Offer<Offered>> {
  perform: Performer<Offered>;
  warmUp(): void;
  isRunning(): boolean;
}

/** It starts when it is needed, and ends after `idleMs` without work, unless it `isNeeded` then. */
export function threadOn<Offered extends Offer<Offered>>(
  home: string,
  idleMs: number,
  isNeeded = () => false,
): Thread<Offered> {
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

  const perform: Performer<Offered> = (name, ...args) => {
    const asked = (link ??= start()).request(name, args);
    open++;
    return asked.finally(() => open--);
  };
  return { perform, warmUp: () => void (link ??= start()), isRunning: () => link !== undefined };
}

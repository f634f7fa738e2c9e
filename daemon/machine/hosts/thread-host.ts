import { homeOf } from '../../../shared/node/home.ts';
import { once } from 'node:events';
import { MessageChannel } from 'node:worker_threads';
import type { Piscina } from 'piscina';
import { messageOf } from '../../../shared/domain/errors.ts';
import { entryPath, loaderFlags } from '../../../shared/node/package.ts';
import type { Envelope } from '../../../shared/protocol/link.ts';
import type { Host, Worker, WorkerListeners } from './host.ts';

const WARM_FOR_MS = 60_000;
/** In effect no limit, since slots limit the work. With a low one, children would wait for their parents' threads. */
const MAX_THREADS = 4096;
/** A thread that outgrows this ends alone, instead of taking the daemon with it. */
const HEAP_MIB = 1024;

/** Runs each turn as a task of a piscina pool, which is created on first use. */
export class ThreadHost implements Host {
  #pool: Promise<Piscina> | undefined;

  async acquire(signal: AbortSignal): Promise<Worker> {
    const pool = await (this.#pool ??= createPool());
    const { port1: port, port2: workerPort } = new MessageChannel();
    const task = new AbortController();
    let listeners: WorkerListeners | undefined;
    // The file is named for each task. If the pool named it, a failure to load would leave the task queued in silence.
    const exited = pool
      .run(workerPort, { filename: entryPath('thread'), transferList: [workerPort], signal: task.signal })
      .then(() => 'its task returned', messageOf)
      .then((how) => {
        port.close();
        listeners?.exit(how);
        return how;
      });

    try {
      const failure = await Promise.race([exited, once(port, 'message', { signal }).then(() => null)]);
      if (failure !== null) throw new Error(`its worker ended as it started (${failure})`);
    } catch (error) {
      task.abort();
      throw signal.aborted ? signal.reason : error;
    }
    port.on('message', (envelope: Envelope) => listeners?.message(envelope));

    return {
      pid: process.pid,
      send: (envelope) => port.postMessage(envelope),
      listen(next) {
        listeners = next;
      },
      release() {
        listeners = undefined;
        port.close();
      },
      // A thread cannot be signalled, and ending it now would leave its commands unreaped.
      interrupt() {},
      async destroy() {
        task.abort();
        await exited;
      },
    };
  }

  async close(): Promise<void> {
    await (await this.#pool)?.destroy();
  }
}

async function createPool(): Promise<Piscina> {
  const { Piscina } = await import('piscina');
  const pool = new Piscina({
    execArgv: loaderFlags(),
    env: { AGENTD_HOME: homeOf(process.env) },
    minThreads: 0,
    maxThreads: MAX_THREADS,
    idleTimeout: WARM_FOR_MS,
    resourceLimits: { maxOldGenerationSizeMb: HEAP_MIB },
    // Otherwise an idle thread blocks, and its timers with it.
    atomics: 'disabled',
    recordTiming: false,
  });
  // An idle thread's failure concerns no agent; a busy one's rejects its task.
  return pool.on('error', () => {});
}

import { addAbortListener } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { DaemonLink, WorkerLink } from '../../../shared/protocol/link.ts';
import { dispatchTo, type Handlers, Peer } from '../../../shared/protocol/peer.ts';
import type { Worker } from './host.ts';

/** Between SIGTERM and SIGKILL. */
export const GRACE_MS = 2000;
/** After SIGKILL, a thread still needs a moment to reap its commands. */
const FORCED_GRACE_MS = 200;

/** One turn's use of a worker. */
export class Lease {
  readonly peer: Peer<WorkerLink>;
  readonly #worker: Worker;

  constructor(worker: Worker, turn: string, handlers: Handlers<DaemonLink>) {
    this.#worker = worker;
    this.peer = new Peer((frame) => worker.send({ turn, frame }), dispatchTo<DaemonLink>(handlers));
    worker.listen({
      message: (envelope) => envelope.turn === turn && this.peer.receive(envelope.frame),
      exit: (how) => this.peer.close(new Error(`its worker ended (${how})`)),
    });
  }

  get pid(): number | null {
    return this.#worker.pid;
  }

  /** Returns a worker whose loop is over to its pool, or destroys it if it does not answer. */
  async giveBack(forced: AbortSignal): Promise<void> {
    if (await this.#close(forced)) this.#worker.release();
    else await this.#worker.destroy();
  }

  async terminate(forced: AbortSignal): Promise<void> {
    this.#worker.interrupt();
    await this.#close(forced);
    await this.#worker.destroy();
  }

  /** Whether the worker confirmed in time that it has dropped the turn. */
  async #close(forced: AbortSignal): Promise<boolean> {
    const answered = new AbortController();
    addAbortListener(forced, () => setTimeout(() => answered.abort(), FORCED_GRACE_MS).unref());
    const grace = sleep(GRACE_MS + FORCED_GRACE_MS, false, { signal: answered.signal });
    const confirmed = await Promise.race([this.peer.request('close', {}).then(() => true), grace]).catch(() => false);
    answered.abort();
    this.peer.close(new Error('the turn is over'));
    return confirmed;
  }
}

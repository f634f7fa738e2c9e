import { availableParallelism } from 'node:os';
import type { Host, Worker } from './host.ts';
import { WorkerProcess } from './worker-process.ts';

const WARM_FOR_MS = 60_000;
const SURPLUS_FOR_MS = 5000;
/** Forking blocks the daemon, so spares are started only after the dispatch that took one. */
const REFILL_AFTER_MS = 25;

interface Waiter {
  resolve(worker: Worker): void;
  reject(error: unknown): void;
}

/** A pool of child processes. A waiting turn takes whichever comes first: a new one, or one that was handed back. */
export class ProcessHost implements Host {
  readonly #env: Record<string, string>;
  readonly #all = new Set<WorkerProcess>();
  readonly #idle = new Map<WorkerProcess, NodeJS.Timeout>();
  readonly #waiters = new Set<Waiter>();
  #warm = 0;
  #starting = 0;
  /** How many more to start for the turns that `expect` announced. */
  #expected = 0;
  #refill: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(env: Record<string, string>) {
    this.#env = env;
  }

  /** How many to keep ready while there is work. */
  set warm(count: number) {
    const isRaised = count > this.#warm;
    this.#warm = count;
    if (isRaised) this.#grow(count);
  }

  acquire(signal: AbortSignal): Promise<Worker> {
    signal.throwIfAborted();
    clearTimeout(this.#refill);
    this.#refill = setTimeout(() => this.#grow(this.#warm), REFILL_AFTER_MS);
    // The one used last has the most code compiled, and leaves the others to expire.
    const worker = [...this.#idle.keys()].at(-1);
    worker?.wake();
    if (worker) return Promise.resolve(this.#removeIdle(worker));
    return new Promise((resolve, reject) => {
      const waiter = { resolve, reject };
      signal.addEventListener('abort', () => this.#waiters.delete(waiter) && reject(signal.reason), { once: true });
      this.#waiters.add(waiter);
      this.#grow(0);
    });
  }

  expect(count: number): void {
    this.#expected = count - this.#idle.size - this.#starting;
    this.#grow(0);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#refill);
    await Promise.all([...this.#all].map((worker) => worker.destroy()));
  }

  /** Starting more at once than there are cores would only make each later. */
  #grow(spares: number): void {
    const needed = Math.max(this.#waiters.size + spares - this.#idle.size, this.#starting + this.#expected);
    const wanted = Math.min(needed, availableParallelism());
    for (let count = this.#starting; count < wanted && !this.#isClosed; count++) void this.#start();
  }

  async #start(): Promise<void> {
    this.#starting++;
    this.#expected--;
    try {
      const worker = new WorkerProcess('process', this.#env, () => {
        // Workers are being released now, and may be enough for the expected turns.
        this.#expected = 0;
        this.#offer(worker);
      });
      this.#all.add(worker);
      void worker.exited.then(() => this.#all.delete(this.#removeIdle(worker)));
      await worker.ready;
      this.#offer(worker);
    } catch (error) {
      this.#expected = 0;
      this.#nextWaiter()?.reject(error);
    }
    this.#starting--;
    this.#grow(0);
  }

  #offer(worker: WorkerProcess): void {
    if (!this.#all.has(worker)) return;
    const waiter = this.#nextWaiter();
    if (waiter) return waiter.resolve(worker);
    const idleMs = this.#idle.size < this.#warm ? WARM_FOR_MS : SURPLUS_FOR_MS;
    const expiry = setTimeout(() => void this.#removeIdle(worker).destroy(), idleMs);
    this.#idle.set(worker, expiry);
  }

  #removeIdle(worker: WorkerProcess): WorkerProcess {
    clearTimeout(this.#idle.get(worker));
    this.#idle.delete(worker);
    return worker;
  }

  #nextWaiter(): Waiter | undefined {
    const [waiter] = this.#waiters;
    if (waiter) this.#waiters.delete(waiter);
    return waiter;
  }
}

import { availableParallelism } from 'node:os';
import { deferred } from '../../../shared/domain/async.ts';
import type { Turn } from '../../runtime/turn.ts';

/** Members between their creation and their first request. Enough to keep every core starting workers. */
const MOST_STARTING = Math.max(4, availableParallelism());

const SLOW_PROVIDER_MS = 100;

/** Lets members start only a few ahead of the slots and the provider, so that the queued ones cost nothing. */
export class Admission {
  readonly #swarm: Turn;
  readonly #mostRunning: number;
  #starting = 0;
  #hasPrepared = false;
  #change = deferred<void>();

  constructor(swarm: Turn) {
    const { agent, run, signal } = swarm;
    this.#swarm = swarm;
    this.#mostRunning = Math.min(
      agent.history.options.concurrency ?? Infinity,
      run.config.limits.swarmMaxConcurrency ?? Infinity,
    );
    signal.addEventListener('abort', () => this.#wake(), { once: true });
  }

  /** Resolves when another member may start, and rejects once the swarm is stopped. */
  async room(): Promise<void> {
    const { members, services, model, signal } = this.#swarm;
    while (!signal.aborted && (members.size >= this.#mostRunning || this.#starting >= MOST_STARTING)) {
      await this.#change.promise;
    }
    const slow = this.#hasPrepared ? undefined : setTimeout(() => this.#prepare(), SLOW_PROVIDER_MS);
    await services.gateway.waitForCapacity(model, signal).finally(() => clearTimeout(slow));
    await this.#swarm.mayProceed();
  }

  /** Counts a member as running until `ended` resolves. */
  admit(member: Turn, ended: Promise<void>): void {
    this.#swarm.members.add(member);
    member.swarms.add(this.#swarm);
    this.#starting++;
    void Promise.race([member.firstStep.promise, ended]).then(() => {
      this.#starting--;
      this.#wake();
    });
    void ended.then(() => {
      this.#swarm.members.delete(member);
      this.#wake();
    });
  }

  async drained(): Promise<void> {
    while (this.#swarm.members.size > 0) await this.#change.promise;
  }

  /** While the provider's window opens there is nothing else to do, so the workers that it will call for are started. */
  #prepare(): void {
    const { agent, members, services } = this.#swarm;
    const { roster, options } = agent.history;
    this.#hasPrepared = true;
    const places = Math.min(services.slots.limit, this.#mostRunning) - members.size;
    services.hosts[options.isolation].expect?.(Math.min(places, roster.total - roster.states.size));
  }

  #wake(): void {
    this.#change.resolve();
    this.#change = deferred();
  }
}

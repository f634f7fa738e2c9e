import { availableParallelism } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { deferred } from '../../shared/domain/async.ts';
import { messageOf } from '../../shared/domain/errors.ts';
import { type AgentRecord, failed } from '../../shared/domain/record.ts';
import type { Model } from '../config/models.ts';
import { isSwamped, LOAD_WINDOW_MS } from './load.ts';
import type { Turn } from './turn.ts';

/** Members between their creation and their first request. Enough to keep every core starting workers. */
const MOST_STARTING = Math.max(4, availableParallelism());

/** So many may run however busy the daemon is. */
const FEWEST_RUNNING = 6;
/** What keeps the daemon busy may be other work, and may last. */
const MOST_WAIT_FOR_DAEMON_MS = 1000;

const SLOW_PROVIDER_MS = 100;

/** When this many have failed before any has had a reply, the fault is the set-up's and not theirs. */
const HOPELESS_AFTER = 32;
/** A set-up command may take minutes to fail. Once one has passed, it takes HOPELESS_AFTER in a row. */
const FAILED_SET_UPS = 3;

/** A member's last record, or why it could not be started. */
export type MemberEnd = AgentRecord | string;

/**
 * Lets the agents of a swarm or a workflow start only a few ahead of the slots and the provider, so that the queued ones
 * cost nothing. It stops the whole if they fail in a way that would befall the rest too.
 */
export class Admission {
  readonly #turn: Turn;
  readonly #mostRunning: number;
  readonly #running = new Set<Turn>();
  #starting = 0;
  /** The most that have run at once, and so have workers to hand on. */
  #widest = FEWEST_RUNNING;
  #hasPrepared = false;
  #change = deferred<void>();
  #isAnswered = false;
  #failures = 0;
  #failedSetUps = 0;

  constructor(turn: Turn) {
    const { agent, run, signal } = turn;
    this.#turn = turn;
    this.#mostRunning = Math.min(
      agent.history.options.concurrency ?? Infinity,
      run.config.limits.swarmMaxConcurrency ?? Infinity,
    );
    signal.addEventListener('abort', () => this.#wake(), { once: true });
  }

  /**
   * Resolves when another member may start, and rejects once the turn is stopped. So many more are `waiting`. An external
   * agent has no `model`.
   */
  async room(model: Model | undefined, waiting: number): Promise<void> {
    const { services, signal } = this.#turn;
    const patientUntil = performance.now() + MOST_WAIT_FOR_DAEMON_MS;
    while (!signal.aborted) {
      if (this.#running.size >= this.#mostRunning || this.#starting >= MOST_STARTING) await this.#change.promise;
      // One more would cost the start of a worker, and then only wait for the daemon like the others.
      else if (this.#running.size >= this.#widest && performance.now() < patientUntil && isSwamped())
        await Promise.race([this.#change.promise, sleep(LOAD_WINDOW_MS)]);
      else break;
    }
    if (model) {
      const slow = this.#hasPrepared ? undefined : setTimeout(() => this.#prepare(waiting + 1), SLOW_PROVIDER_MS);
      await services.gateway.waitForCapacity(model, signal).finally(() => clearTimeout(slow));
    }
    await this.#turn.mayProceed();
  }

  /** Resolves when the member has ended, and `onEnd` has been told. */
  async admit(member: Turn, onEnd?: (end: MemberEnd) => void): Promise<void> {
    this.#running.add(member);
    this.#widest = Math.max(this.#widest, this.#running.size);
    this.#starting++;
    const ended = this.#turn.runMember(member).catch(messageOf);
    void Promise.race([member.firstStep.promise, ended]).then(() => {
      this.#starting--;
      this.#wake();
    });
    const end = await ended;
    onEnd?.(end);
    this.countEnd(end);
    this.#running.delete(member);
    this.#wake();
  }

  countEnd(end: MemberEnd): void {
    const turn = this.#turn;
    const [record, error] = typeof end === 'string' ? [undefined, end] : [end, end.error ?? ''];
    this.#isAnswered ||= [...this.#running].some(({ agent }) => agent.history.turn.steps > 0);
    this.#failedSetUps = record?.reason === 'setup' ? this.#failedSetUps + 1 : 0;
    if (record?.status !== 'completed' && record?.status !== 'killed') this.#failures++;
    if (record?.reason === 'quota') turn.stop(failed('quota', error));
    else if (this.#failedSetUps >= (this.#isAnswered ? HOPELESS_AFTER : FAILED_SET_UPS))
      turn.stop(failed('setup', error));
    else if (!this.#isAnswered && this.#failures >= HOPELESS_AFTER)
      turn.stop(failed(record ? 'model_error' : 'crash', `No member got a reply. ${error}`));
  }

  async drained(): Promise<void> {
    while (this.#running.size > 0) await this.#change.promise;
  }

  /** While the provider's window opens there is nothing else to do, so the workers that it will call for are started. */
  #prepare(unstarted: number): void {
    const { agent, services } = this.#turn;
    this.#hasPrepared = true;
    const places = Math.min(services.slots.limit, this.#mostRunning) - this.#running.size;
    services.hosts[agent.history.options.isolation].expect?.(Math.min(places, unstarted));
  }

  #wake(): void {
    this.#change.resolve();
    this.#change = deferred();
  }
}

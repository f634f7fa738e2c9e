import { deferred, unlessAborted } from '../../shared/domain/async.ts';
import { messageOf } from '../../shared/domain/errors.ts';
import type { CallResult, DaemonLink, Envelope, Grant, Job, WorkerLink } from '../../shared/protocol/link.ts';
import { dispatchTo, Peer } from '../../shared/protocol/peer.ts';
import type { Worker, WorkerListeners } from '../machine/hosts/host.ts';
import type { EndOfWork, Processes } from '../machine/processes.ts';
import type { Turn } from '../runtime/turn.ts';
import { Attempt } from './attempt.ts';
import type { Dispatcher } from './dispatcher.ts';
import { Handover } from './handover.ts';
import { RemoteNetwork } from './remote-network.ts';

/** Runners lost with no step between them. An agent that crashes every runner must not be retried for ever. */
const MAX_LOSSES = 5;
/** A kill does not wait for a frozen runner, which ends the agent by itself when it finds the link closed. */
const END_WITHIN_MS = 8000;
/** An agent that has finished gets longer, so that its last changes can be fetched. */
const FINISH_WITHIN_MS = 120_000;
const MEASURE_WITHIN_MS = 1500;

/** Looks like one worker for the whole turn, and moves to another runner whenever one is lost. */
export class RemoteWorker implements Worker {
  readonly pid = null;
  readonly processes: Processes;
  readonly slot = { leave: () => this.#setWaiting(true), take: async () => this.#setWaiting(false) };
  readonly #turn: Turn;
  readonly #dispatcher: Dispatcher;
  readonly #handover: Handover;
  readonly #network = new RemoteNetwork(() => (this.#attempt as Attempt).runner);
  #attempt: Attempt | undefined;
  #listeners: WorkerListeners | undefined;
  /** Resolved, and replaced, each time that a runner is given the job. */
  #nextRun = deferred<void>();
  #runners = 0;
  /** Resolves once the plugins have done their part after the latest handover. */
  #handedOver: Promise<unknown> | undefined;
  #isWaiting = false;
  #losses = { count: 0, atStep: 0 };

  static async start(turn: Turn, dispatcher: Dispatcher): Promise<RemoteWorker> {
    const worker = new RemoteWorker(turn, dispatcher);
    await worker.#findRunner();
    return worker;
  }

  private constructor(turn: Turn, dispatcher: Dispatcher) {
    this.#turn = turn;
    this.#dispatcher = dispatcher;
    const daemon = new Peer<DaemonLink>(
      (frame) => this.#listeners?.message({ turn: turn.scope.mark.value, frame }),
      dispatchTo<Omit<WorkerLink, 'checkAnswer'>>({
        run: (job) => this.#run(job),
        runCommand: (grant) => this.#runCommand(grant),
        setPaused: (paused) => this.#attempt?.runner.notify('setPaused', paused),
        close() {},
      }),
    );
    this.#handover = new Handover(daemon);

    // A runner that is lost has nothing left to signal or to measure.
    const ask = async <T>(request: (runner: Attempt['runner']) => Promise<T>) =>
      this.#attempt ? request(this.#attempt.runner).catch(() => null) : null;
    const inTime = <T>(answer: Promise<T>) => unlessAborted(answer, AbortSignal.timeout(MEASURE_WITHIN_MS));
    this.processes = {
      groups: new Set(),
      liveGroups: async () => (await ask((runner) => inTime(runner.request('liveGroups', {})))) ?? 0,
      end: (ending, forced) => this.#end(ending, forced),
      endCommand: (taskId) => ask((runner) => runner.request('endCommand', { taskId })).then(() => {}),
      setFrozen: (isFrozen) => ask((runner) => runner.request('setFrozen', { isFrozen })).then(() => {}),
      overMemory: (limit) => ask((runner) => runner.request('overMemory', { limit })),
      remote: {
        measure: () => ask((runner) => inTime(runner.request('measure', {}))),
        hasSandbox: () => this.#attempt?.hasSandbox ?? false,
        runners: () => this.#runners,
        markSetUp: () => ask((runner) => runner.request('markSetUp', {})).then(() => {}),
        exists: async (path) => (await ask((runner) => runner.request('exists', { path }))) ?? false,
        network: (gate) => Object.assign(this.#network, { gate }),
      },
    };
  }

  send({ frame }: Envelope): void {
    this.#handover.daemon.receive(frame);
  }

  listen(listeners: WorkerListeners): void {
    this.#listeners = listeners;
  }

  // The runner keeps or ends the process, in `processes.end`.
  release(): void {}
  interrupt(): void {}

  async destroy(): Promise<void> {
    await this.#attempt?.close();
    this.#listeners?.exit('its link was closed');
  }

  /** `env` is the client's environment, and is never sent to a runner. */
  async #run({ env, mark, ...job }: Job): Promise<void> {
    const turn = this.#turn;
    for (let attempt = this.#attempt; attempt; attempt = await this.#findRunner()) {
      const running = attempt.runner.request('run', this.#handover.rest(job, turn.agent.history.firstRequest !== null));
      if (++this.#runners > 1)
        this.#handedOver = Promise.all(turn.plugins.flatMap((plugin) => plugin.afterHandover?.() ?? []));
      this.#nextRun.resolve();
      this.#nextRun = deferred();
      if (turn.paused) attempt.runner.notify('setPaused', { paused: true });
      if (this.#isWaiting) this.#setWaiting(true);
      try {
        return await running;
      } catch (error) {
        if (!attempt.isLost || turn.signal.aborted) throw error;
      }
      await this.#lose(attempt);
    }
  }

  /** If its runner is lost, it is run again on the next one, since that says nothing of whether it would pass. */
  async #runCommand(grant: Grant): Promise<CallResult> {
    for (;;) {
      const [attempt, nextRun] = [this.#attempt as Attempt, this.#nextRun.promise];
      try {
        return await attempt.runCommand(grant);
      } catch (error) {
        if (!attempt.isLost) throw error;
      }
      await unlessAborted(nextRun, this.#turn.signal);
      if (!grant.isSetUp) await this.#handedOver;
    }
  }

  async #findRunner(): Promise<Attempt> {
    const turn = this.#turn;
    for (;;) {
      const attempt = new Attempt(turn, this.#handover, this.#network, await this.#dispatcher.place(turn));
      try {
        const preparing = unlessAborted(attempt.prepare(), turn.signal);
        await turn.heldUp('queued', `for its files to reach ${attempt.name}`, preparing);
        turn.agent.write({ type: 'runner.set', runner: attempt.name });
        return (this.#attempt = attempt);
      } catch (error) {
        const { isLost } = attempt;
        await attempt.close();
        turn.signal.throwIfAborted();
        if (!isLost) throw new Error(`on the runner ${attempt.name}, ${messageOf(error)}`);
      }
      await this.#lose(attempt);
    }
  }

  async #lose(attempt: Attempt): Promise<void> {
    const { agent, services, signal, hasRunCommands } = this.#turn;
    await attempt.close();
    signal.throwIfAborted();
    services.log.warn({ id: agent.id, runner: attempt.name }, 'lost a runner');
    agent.write({ type: 'runner.set' });
    this.processes.groups.clear();
    this.#handover.lose(hasRunCommands);
    const { steps } = this.#handover;
    this.#losses = { count: this.#losses.atStep === steps ? this.#losses.count + 1 : 1, atStep: steps };
    if (this.#losses.count >= MAX_LOSSES) throw new Error(`it lost ${MAX_LOSSES} runners in a row`);
  }

  #setWaiting(isWaiting: boolean): void {
    this.#isWaiting = isWaiting;
    if (!this.#turn.signal.aborted) this.#attempt?.runner.notify('setWaiting', { isWaiting });
  }

  async #end(ending: EndOfWork, forced: AbortSignal): Promise<void> {
    const attempt = this.#attempt;
    if (attempt && !attempt.isLost) {
      const force = () => attempt.runner.notify('force', {});
      if (forced.aborted) force();
      else forced.addEventListener('abort', force, { once: true });
      const ended = attempt.runner.request('end', ending).then(() => attempt.collect());
      const timeout = AbortSignal.timeout(ending.isWorkerSound ? FINISH_WITHIN_MS : END_WITHIN_MS);
      await unlessAborted(ended, timeout).catch((error) =>
        this.#turn.notes.add(
          `The runner ${attempt.name} did not confirm its end (${messageOf(error)}). Its last changes may be missing, and its processes may run until that runner notices.`,
        ),
      );
    }
    await this.destroy();
  }
}

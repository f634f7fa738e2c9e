import { randomUUID } from 'node:crypto';
import { Queue, Worker } from 'bullmq';
import type { Redis } from 'ioredis';
import type { Logger } from 'pino';
import type { WebSocket } from 'ws';
import { deferred, unlessAborted } from '../../shared/domain/async.ts';
import { AgentdError, messageOf } from '../../shared/domain/errors.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { Runner } from '../../shared/protocol/api.ts';
import type { ClusterSettings } from '../config/cluster.ts';
import type { Turn } from '../runtime/turn.ts';
import { type Listener, listenForRunners } from './listener.ts';
import { connectRedis, listRunners, LOCKS, queueNameOf, signatureOf, type Ticket, unreachable } from './queue.ts';

const CHECK_EVERY_MS = 1000;
const ANSWER_WITHIN_MS = 3000;
const FAILURE_SHOWN_MS = 10_000;

export interface Placement {
  socket: WebSocket;
  runner: string;
}

/** The daemon's own record of a ticket, which holds even if Redis loses the job. */
interface OpenTicket {
  /** Redis has answered the request to add it, with success or not. */
  isSent: boolean;
  socket?: WebSocket;
  settle(placement: Placement | null): void;
}

/** Finds runners for turns through BullMQ, and closes the link of a runner whose job is no longer active. */
export class Dispatcher {
  readonly #settings: ClusterSettings;
  readonly #listener: Listener;
  readonly #redis: Redis;
  readonly #queue: Queue<Ticket>;
  /** Takes no jobs. It detects stalled ones, which BullMQ would otherwise leave to a healthy runner. */
  readonly #stallChecker: Worker;
  readonly #tickets = new Map<string, OpenTicket>();
  #nextCheck: NodeJS.Timeout | undefined;
  #isClosed = false;
  #redisError = 'no answer';
  #lastFailure = { text: '', at: -Infinity };
  #waitingFor = { detail: 'for a runner', changed: deferred<void>() };

  static async open(settings: ClusterSettings, log: Logger): Promise<Dispatcher> {
    const listener = await listenForRunners(settings, (id) => dispatcher.#admit(id));
    const dispatcher: Dispatcher = new Dispatcher(settings, listener, log);
    log.info({ url: listener.url }, 'listening for runners');
    return dispatcher;
  }

  private constructor(settings: ClusterSettings, listener: Listener, log: Logger) {
    this.#settings = settings;
    this.#listener = listener;
    this.#redis = connectRedis(settings.redis).on('error', (error) => (this.#redisError = error.message));
    const [name, connection] = [queueNameOf(settings.token), this.#redis];
    const logFailure = (error: unknown) => log.debug({ err: error }, 'the queue failed');
    this.#queue = new Queue<Ticket>(name, { connection }).on('error', logFailure);
    this.#stallChecker = new Worker(name, null, { connection, ...LOCKS, autorun: false }).on('error', logFailure);
    this.#stallChecker.startStalledCheckTimer().catch(logFailure);
    const check = async () => {
      if (this.#tickets.size > 0) await this.#checkTickets().catch((error: Error) => this.#explainWait(error.message));
      if (!this.#isClosed) this.#nextCheck = setTimeout(() => void check(), CHECK_EVERY_MS);
    };
    void check();
  }

  /** Waits for a runner to connect, with the turn's deadline paused. Rejects once the turn is stopped. */
  async place(turn: Turn): Promise<Placement> {
    for (;;) {
      const placement = await this.#offer(turn);
      if (placement) return placement;
    }
  }

  /** A ticket admits one link. */
  #admit(id: string): ((socket: WebSocket, runner: string) => void) | undefined {
    const ticket = this.#tickets.get(id);
    if (!ticket || ticket.socket) return undefined;
    return (socket, runner) => {
      ticket.socket = socket.on('close', () => this.#tickets.delete(id));
      ticket.settle({ socket, runner });
    };
  }

  runners(): Promise<Runner[]> {
    return this.#askRedis(() => listRunners(this.#redis, this.#queue.name));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#listener.close();
    clearTimeout(this.#nextCheck);
    // Lets withdrawn tickets leave Redis. Closing BullMQ gracefully would wait for a Redis that is down.
    if (this.#redis.status === 'ready') await this.#askRedis(() => this.#redis.ping()).catch(() => {});
    this.#stallChecker.close(true).catch(() => {});
    this.#redis.disconnect();
  }

  /** Queues one ticket. Resolves to null if it is lost before a runner connects with it. */
  async #offer(turn: Turn): Promise<Placement | null> {
    turn.signal.throwIfAborted();
    const id = `${turn.agent.id}-${randomUUID()}`;
    const { promise: settled, resolve: settle } = deferred<Placement | null>();
    const ticket: OpenTicket = { isSent: false, settle };
    this.#tickets.set(id, ticket);
    const { url } = this.#listener;
    const data = { url, signature: signatureOf(this.#settings.token, id, url) };
    // Only a swarm's member that has yet to begin goes to the back of the queue.
    const lifo = !turn.agent.record.swarmId || turn.agent.history.turn.steps > 0;
    const sending = this.#queue
      .add('turn', data, { jobId: id, lifo, removeOnComplete: true, removeOnFail: { count: 100 } })
      .catch(() => {})
      .then(() => (ticket.isSent = true));
    try {
      for (;;) {
        const { detail, changed } = this.#waitingFor;
        const update = unlessAborted(Promise.race([settled, changed.promise]), turn.signal);
        const placement = await turn.heldUp('queued', detail, update);
        if (placement !== undefined) return placement;
      }
    } catch (error) {
      this.#tickets.delete(id);
      ticket.socket?.terminate();
      sending.then(() => this.#queue.remove(id)).catch(() => {});
      throw error;
    } finally {
      // The next wait must not show this one's reason.
      if (!this.#hasWaiters()) this.#showWait('for a runner');
    }
  }

  /** Drops each ticket whose job is neither waiting nor active: it has stalled or failed, or Redis has lost it. */
  async #checkTickets(): Promise<void> {
    const sent = [...this.#tickets].filter(([, { isSent }]) => isSent);
    const linked = new Set(sent.filter(([, { socket }]) => socket).map(([id]) => id));
    // A job moves from waiting to active, so in this order it is missed by neither.
    const waiting = new Set(await this.#askRedis(() => this.#queue.getRanges(['wait'], 0, -1)));
    const active = new Set(await this.#askRedis(() => this.#queue.getRanges(['active'], 0, -1)));
    for (const [id, ticket] of sent) {
      if (active.has(id) || (waiting.has(id) && !linked.has(id)) || !this.#tickets.delete(id)) continue;
      if (ticket.socket) ticket.socket.terminate();
      else {
        ticket.settle(null);
        const text = (await this.#askRedis(() => this.#queue.getJob(id)))?.failedReason;
        if (text) this.#lastFailure = { text, at: performance.now() };
      }
    }
    if (this.#hasWaiters()) this.#explainWait(await this.#whyNoRunner());
  }

  #hasWaiters(): boolean {
    return [...this.#tickets.values()].some(({ socket }) => !socket);
  }

  async #whyNoRunner(): Promise<string> {
    if (performance.now() - this.#lastFailure.at < FAILURE_SHOWN_MS) return this.#lastFailure.text;
    const runners = await this.runners();
    if (runners.some(({ state }) => state === 'ready')) return 'all are busy';
    const states = runners.map(({ name, state }) => `${name}: ${state}`).join(', ');
    return states ? `none takes work (${states})` : 'none is connected';
  }

  #explainWait(why: string): void {
    const detail = `for a runner: ${oneLine(why, 300)}`;
    if (detail !== this.#waitingFor.detail) this.#showWait(detail);
  }

  #showWait(detail: string): void {
    this.#waitingFor.changed.resolve();
    this.#waitingFor = { detail, changed: deferred() };
  }

  /** Fails soon if Redis is down. ioredis would wait for ever, and queue up requests meanwhile. */
  async #askRedis<T>(ask: () => Promise<T>): Promise<T> {
    const timeout = AbortSignal.timeout(ANSWER_WITHIN_MS);
    const isDown = this.#redis.status === 'reconnecting';
    let refusal: string | undefined;
    try {
      if (!isDown) return await unlessAborted(ask(), timeout);
    } catch (error) {
      if (!timeout.aborted) refusal = messageOf(error);
    }
    throw new AgentdError('unavailable', unreachable(this.#settings.redis, refusal ?? this.#redisError));
  }
}

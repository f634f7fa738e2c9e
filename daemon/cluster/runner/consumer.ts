import { setTimeout as sleep } from 'node:timers/promises';
import { type Job, Worker } from 'bullmq';
import type { Redis } from 'ioredis';
import { WebSocket } from 'ws';
import { messageOf } from '../../../shared/domain/errors.ts';
import { VERSION } from '../../../shared/node/package.ts';
import { isSameSecret } from '../../../shared/node/secrets.ts';
import { MAX_FRAME_BYTES } from '../../../shared/protocol/version.ts';
import { NAME_HEADER } from '../link.ts';
import {
  connectRedis,
  LOCKS,
  publishStatus,
  queueNameOf,
  redisAt,
  signatureOf,
  STATUS_RENEWED_MS,
  type Ticket,
  unreachable,
  withdrawStatus,
} from '../queue.ts';
import { HostedAgent } from './hosted-agent.ts';
import type { Machine } from './machine.ts';

const RETRY_MS = 500;
/** So that a runner which cannot do its jobs leaves most of them to those that can. */
const PAUSE_AFTER_FAILURE_MS = 1000;
const WITHDRAW_WITHIN_MS = 1000;
/** A runner that is cut off cannot learn that its job's lock has expired, so it gives up after the same time. */
const SILENCE_MS = LOCKS.lockDuration;

/** Takes a runner's jobs from BullMQ. */
export class QueueConsumer {
  readonly #machine: Machine;
  readonly #redis: Redis;
  readonly #concurrency: number;
  readonly #workers = new Set<Worker>();
  readonly #jobs = new Map<string, { cancel: AbortController; done: Promise<void> }>();
  #isDraining = false;

  constructor(machine: Machine, url: string, concurrency: number) {
    this.#machine = machine;
    this.#concurrency = concurrency;
    let isFailing = false;
    this.#redis = connectRedis(url)
      .on('error', (error) => {
        if (!isFailing) machine.log(`${unreachable(url, error.message)}. Trying on.`);
        isFailing = true;
      })
      .on('ready', () => {
        isFailing = false;
        machine.log(`${machine.name} takes ${concurrency} at a time from ${redisAt(url)}.`);
        this.#publishStatus();
      });
    this.#startWorker(concurrency);
    setInterval(() => this.#publishStatus(), STATUS_RENEWED_MS).unref();
  }

  /** The first call lets the agents finish. A second hands them to other runners. Resolves once they are gone. */
  async stop(): Promise<void> {
    if (this.#isDraining) for (const { cancel } of this.#jobs.values()) cancel.abort();
    else this.#machine.log(`Draining ${this.#jobs.size}. Another signal hands them to other runners.`);
    this.#isDraining = true;
    this.#publishStatus();
    const closing = Promise.allSettled([...this.#workers].map((worker) => worker.close()));
    while (this.#jobs.size > 0) await Promise.allSettled([...this.#jobs.values()].map(({ done }) => done));
    const withdrawn = closing.then(() => withdrawStatus(this.#redis, this.#machine.markVariable)).catch(() => {});
    await Promise.race([withdrawn, sleep(WITHDRAW_WITHIN_MS)]);
  }

  #startWorker(concurrency: number): Worker {
    const options = { connection: this.#redis, concurrency, ...LOCKS, runRetryDelay: RETRY_MS, drainDelay: 1 };
    const worker = new Worker<Ticket>(queueNameOf(this.#machine.token), (job) => this.#take(job), options)
      // BullMQ would let the job run on.
      .on('lockRenewalFailed', (ids) => ids.forEach((id) => this.#jobs.get(id)?.cancel.abort()))
      // These are lost locks and lost connections, which are reported elsewhere.
      .on('error', () => {})
      .on('closed', () => this.#workers.delete(worker));
    this.#workers.add(worker);
    return worker;
  }

  async #take({ id = '', data: { url, signature } }: Job<Ticket>): Promise<void> {
    const machine = this.#machine;
    const cancel = new AbortController();
    // A parent that waits frees its slot. That takes an extra worker, since a full one ignores a raised concurrency.
    let extraWorker: Worker | undefined;
    const setWaiting = (isWaiting: boolean) => {
      if (isWaiting) return void (extraWorker ??= this.#isDraining ? undefined : this.#startWorker(1));
      extraWorker?.close().catch(() => {});
      extraWorker = undefined;
    };
    try {
      if (!isSameSecret(String(signature), signatureOf(machine.token, id, url))) {
        throw new Error('refused a job that was not signed with its token');
      }
      const done = serveTicket(machine, { id, url, cancelled: cancel.signal, setWaiting });
      this.#jobs.set(id, { cancel, done });
      await done.finally(() => this.#jobs.delete(id));
    } catch (error) {
      const failure = `${machine.name} ${messageOf(error)}`;
      machine.log(failure);
      await sleep(PAUSE_AFTER_FAILURE_MS);
      throw new Error(failure);
    } finally {
      setWaiting(false);
    }
  }

  #publishStatus(): void {
    if (this.#redis.status !== 'ready') return;
    const { name, token, markVariable } = this.#machine;
    publishStatus(this.#redis, markVariable, {
      name,
      queue: queueNameOf(token),
      version: VERSION,
      concurrency: this.#concurrency,
      agents: this.#jobs.size,
      isDraining: this.#isDraining,
    }).catch(() => {});
  }
}

interface TakenTicket {
  id: string;
  url: string;
  cancelled: AbortSignal;
  setWaiting: (isWaiting: boolean) => void;
}

/** Serves one ticket until its link closes, and then cleans up. Rejects if the daemon could not be reached. */
async function serveTicket(machine: Machine, { id, url, cancelled, setWaiting }: TakenTicket): Promise<void> {
  const socket = new WebSocket(`${url}/${id}`, {
    headers: { authorization: `Bearer ${machine.token}`, [NAME_HEADER]: machine.name },
    maxPayload: MAX_FRAME_BYTES,
    perMessageDeflate: false,
  });
  const hosted = new HostedAgent(machine, id, socket, setWaiting);
  const disconnect = () => socket.terminate();
  const silence = setTimeout(disconnect, SILENCE_MS);
  cancelled.addEventListener('abort', disconnect);
  let failure: unknown;
  let hasReachedDaemon = false;
  socket
    .on('open', () => (hasReachedDaemon = true))
    .on('ping', () => silence.refresh())
    .on('message', () => silence.refresh())
    .on('error', (error) => (failure ??= error))
    .on('unexpected-response', (_, { statusCode }) => {
      // The agent was stopped, or has been given another ticket.
      hasReachedDaemon = statusCode === 410;
      failure = `HTTP ${statusCode}`;
      disconnect();
    });
  await new Promise((resolve) => socket.once('close', resolve));
  clearTimeout(silence);
  await hosted.leave();
  if (!hasReachedDaemon) throw new Error(`cannot reach the daemon at ${url} (${messageOf(failure)})`);
}

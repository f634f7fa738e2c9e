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
const REST_AFTER_FAILURE_MS = 1000;
const GOODBYE_MS = 1000;
/** A runner that is cut off cannot learn that its lock has run out, so it gives up when that would have. */
const SILENCE_MS = LOCKS.lockDuration;

/** Takes a runner's jobs from BullMQ. */
export class QueueConsumer {
  readonly #machine: Machine;
  readonly #redis: Redis;
  readonly #concurrency: number;
  readonly #workers = new Set<Worker>();
  readonly #jobs = new Map<string, { fence: AbortController; done: Promise<void> }>();
  #isDraining = false;

  constructor(machine: Machine, url: string, concurrency: number) {
    this.#machine = machine;
    this.#concurrency = concurrency;
    let isFailing = false;
    this.#redis = connectRedis(url)
      .on('error', (error) => {
        if (!isFailing) machine.say(`${unreachable(url, error.message)}. Trying on.`);
        isFailing = true;
      })
      .on('ready', () => {
        isFailing = false;
        machine.say(`${machine.name} takes ${concurrency} at a time from ${redisAt(url)}.`);
        this.#publishStatus();
      });
    this.#open(concurrency);
    setInterval(() => this.#publishStatus(), STATUS_RENEWED_MS).unref();
  }

  /** The first call lets its agents finish, and the next hands them on. Resolves once they are gone. */
  async stop(): Promise<void> {
    if (this.#isDraining) for (const { fence } of this.#jobs.values()) fence.abort();
    else this.#machine.say(`Draining ${this.#jobs.size}. Another signal hands them to other runners.`);
    this.#isDraining = true;
    this.#publishStatus();
    const closing = Promise.allSettled([...this.#workers].map((worker) => worker.close()));
    while (this.#jobs.size > 0) await Promise.allSettled([...this.#jobs.values()].map(({ done }) => done));
    const goodbye = closing.then(() => withdrawStatus(this.#redis, this.#machine.markVariable)).catch(() => {});
    await Promise.race([goodbye, sleep(GOODBYE_MS)]);
  }

  #open(concurrency: number): Worker {
    const options = { connection: this.#redis, concurrency, ...LOCKS, runRetryDelay: RETRY_MS, drainDelay: 1 };
    const worker = new Worker<Ticket>(queueNameOf(this.#machine.token), (job) => this.#take(job), options)
      // BullMQ would let the job run on.
      .on('lockRenewalFailed', (ids) => ids.forEach((id) => this.#jobs.get(id)?.fence.abort()))
      // These are lost locks and lost connections, which are told of elsewhere.
      .on('error', () => {})
      .on('closed', () => this.#workers.delete(worker));
    this.#workers.add(worker);
    return worker;
  }

  async #take({ id = '', data: { url, signature } }: Job<Ticket>): Promise<void> {
    const machine = this.#machine;
    const fence = new AbortController();
    // A parent that waits gives up its slot. A worker that is full would not notice a raised concurrency.
    let standIn: Worker | undefined;
    const setWaiting = (isWaiting: boolean) => {
      if (isWaiting) return void (standIn ??= this.#isDraining ? undefined : this.#open(1));
      standIn?.close().catch(() => {});
      standIn = undefined;
    };
    try {
      if (!isSameSecret(String(signature), signatureOf(machine.token, id, url))) {
        throw new Error('refused a job that was not signed with its token');
      }
      const done = serveTicket(machine, { id, url, fenced: fence.signal, setWaiting });
      this.#jobs.set(id, { fence, done });
      await done.finally(() => this.#jobs.delete(id));
    } catch (error) {
      const failure = `${machine.name} ${messageOf(error)}`;
      machine.say(failure);
      await sleep(REST_AFTER_FAILURE_MS);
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
  fenced: AbortSignal;
  setWaiting: (isWaiting: boolean) => void;
}

/** Serves one ticket for as long as its link lasts, and leaves nothing of it. Rejects if there never was a link. */
async function serveTicket(machine: Machine, { id, url, fenced, setWaiting }: TakenTicket): Promise<void> {
  const socket = new WebSocket(`${url}/${id}`, {
    headers: { authorization: `Bearer ${machine.token}`, [NAME_HEADER]: machine.name },
    maxPayload: MAX_FRAME_BYTES,
    perMessageDeflate: false,
  });
  const hosted = new HostedAgent(machine, id, socket, setWaiting);
  const hangUp = () => socket.terminate();
  const silence = setTimeout(hangUp, SILENCE_MS);
  fenced.addEventListener('abort', hangUp);
  let failure: unknown;
  let isKnown = false;
  socket
    .on('open', () => (isKnown = true))
    .on('ping', () => silence.refresh())
    .on('message', () => silence.refresh())
    .on('error', (error) => (failure ??= error))
    .on('unexpected-response', (_, { statusCode }) => {
      // The agent was stopped, or has been given another ticket.
      isKnown = statusCode === 410;
      failure = `HTTP ${statusCode}`;
      hangUp();
    });
  await new Promise((resolve) => socket.once('close', resolve));
  clearTimeout(silence);
  await hosted.leave();
  if (!isKnown) throw new Error(`cannot reach the daemon at ${url} (${messageOf(failure)})`);
}

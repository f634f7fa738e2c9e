import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, type ClientOptions, type jsonSchemaValidator, type Transport } from '@modelcontextprotocol/client';
import { MAX_TIMER_MS } from '../../../shared/domain/countdown.ts';
import { formatDuration } from '../../../shared/domain/duration.ts';
import { VERSION } from '../../../shared/node/package.ts';
import { type Listing, listingOf } from './listing.ts';
import type { PoolOwner, Server } from './server.ts';
import { ProgramTransport } from './stdio.ts';

/** Longer than a run waits, so that a slow first `npx` can finish in time for the next run. */
const START_MS = 60_000;

/** A model reads the result whatever its shape, and a server's patterns must not run on the daemon's event loop. */
const NO_VALIDATION: jsonSchemaValidator = {
  getValidator: () => (data) => ({ valid: true, data: data as never, errorMessage: undefined }),
};

export const newClient = (options: ClientOptions): Client =>
  new Client({ name: 'agentd', version: VERSION }, { jsonSchemaValidator: NO_VALIDATION, logger: {}, ...options });

/** One run of a server's process, or one HTTP session. */
export class Session {
  readonly client: Client;
  /** Resolves once the tools are listed. Rejects if the session ends first. */
  readonly ready: Promise<void>;
  /** Resolves at the startup timeout, when runs stop waiting for `ready`. */
  readonly overdue: Promise<void>;
  /** Resolves once the session has ended, and its processes or requests are gone. */
  readonly closed: Promise<void>;
  listing: Listing | undefined;

  readonly #ending = new AbortController();
  #transport: Transport | undefined;

  constructor(server: Server, owner: PoolOwner, after: Promise<unknown>) {
    this.client = newClient({
      // Older programs hang or exit when they are asked for the newer protocol revision.
      versionNegotiation: { mode: 'url' in server.target ? 'auto' : 'legacy' },
      // For later turns: a turn keeps the tools that it began with.
      listChanged: { tools: { autoRefresh: false, onChanged: () => void this.list().catch(() => {}) } },
    });
    const waitMs = Math.min(server.settings.startupTimeoutMs, MAX_TIMER_MS);
    const startMs = Math.max(waitMs, START_MS);
    const timer = setTimeout(() => this.end(new Error(`It did not start within ${formatDuration(startMs)}.`)), startMs);
    this.overdue = sleep(waitMs, undefined, { ref: false });
    this.closed = once(this.ended, 'abort').then(async () => {
      await Promise.allSettled([after, this.#transport?.close()]);
    });
    this.ready = after
      .then(() => this.#start(server, owner))
      .catch((error) => {
        this.end(error);
        throw this.ended.reason;
      })
      .finally(() => clearTimeout(timer));
    this.ready.catch(() => {});
  }

  /** Aborted when the session ends, with the first cause as its reason. */
  get ended(): AbortSignal {
    return this.#ending.signal;
  }

  end(cause: unknown): void {
    this.#ending.abort(cause);
  }

  async list(timeout?: number): Promise<void> {
    this.listing = listingOf((await this.client.listTools(undefined, { timeout, cacheMode: 'bypass' })).tools);
  }

  async #start({ target, prepare }: Server, owner: PoolOwner): Promise<void> {
    const fail = (cause: Error) => this.end(cause);
    await prepare();
    const transport =
      'url' in target
        ? new (await import('./http.ts')).HttpTransport(target, owner.home, fail)
        : new ProgramTransport(target, owner.markVariable, fail);
    this.ended.throwIfAborted();
    this.#transport = transport;
    await this.client.connect(transport, { timeout: MAX_TIMER_MS });
    await this.list(MAX_TIMER_MS);
  }
}

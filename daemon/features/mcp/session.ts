import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, type ClientOptions, type jsonSchemaValidator, type Transport } from '@modelcontextprotocol/client';
import { formatDuration } from '../../../shared/domain/duration.ts';
import { VERSION } from '../../../shared/node/package.ts';
import { type Listing, listingOf } from './listing.ts';
import { LONGEST_MS, type PoolOwner, type Server } from './server.ts';
import { ProgramTransport } from './stdio.ts';

/** A first `npx` can take longer than a run will wait, and is then ready for the next. */
const START_MS = 60_000;

/** A model reads the result whatever its shape, and a server's patterns must not run on the daemon's event loop. */
const ACCEPT_ALL: jsonSchemaValidator = {
  getValidator: () => (data) => ({ valid: true, data: data as never, errorMessage: undefined }),
};

export const newClient = (options: ClientOptions): Client =>
  new Client({ name: 'agentd', version: VERSION }, { jsonSchemaValidator: ACCEPT_ALL, logger: {}, ...options });

/** One life of a server's process, or one HTTP session. */
export class Session {
  readonly client: Client;
  /** Rejects with the cause of its end. */
  readonly ready: Promise<void>;
  /** Resolves when runs have waited long enough for `ready`. */
  readonly late: Promise<void>;
  /** Resolves when it is over and nothing of it is left. */
  readonly gone: Promise<void>;
  listing: Listing | undefined;

  readonly #ending = new AbortController();
  #transport: Transport | undefined;

  constructor(server: Server, owner: PoolOwner, after: Promise<unknown>) {
    this.client = newClient({
      // Asking a program for the newer revision would cost every older one a wait, or its life.
      versionNegotiation: { mode: 'url' in server.target ? 'auto' : 'legacy' },
      // For later turns: a turn keeps the tools that it began with.
      listChanged: { tools: { autoRefresh: false, onChanged: () => void this.list().catch(() => {}) } },
    });
    const waitMs = Math.min(server.settings.startupTimeoutMs, LONGEST_MS);
    const startMs = Math.max(waitMs, START_MS);
    const timer = setTimeout(() => this.end(new Error(`It did not start within ${formatDuration(startMs)}.`)), startMs);
    this.late = sleep(waitMs, undefined, { ref: false });
    this.gone = once(this.over, 'abort').then(async () => {
      await Promise.allSettled([after, this.#transport?.close()]);
    });
    this.ready = after
      .then(() => this.#start(server, owner))
      .catch((error) => {
        this.end(error);
        throw this.over.reason;
      })
      .finally(() => clearTimeout(timer));
    this.ready.catch(() => {});
  }

  /** Aborted with the first cause of its end. */
  get over(): AbortSignal {
    return this.#ending.signal;
  }

  end(cause: unknown): void {
    this.#ending.abort(cause);
  }

  async list(timeout?: number): Promise<void> {
    this.listing = listingOf((await this.client.listTools(undefined, { timeout, cacheMode: 'bypass' })).tools);
  }

  async #start({ target }: Server, owner: PoolOwner): Promise<void> {
    const fail = (cause: Error) => this.end(cause);
    const transport =
      'url' in target
        ? new (await import('./http.ts')).HttpTransport(target, owner.home, fail)
        : new ProgramTransport(target, owner.markVariable, fail);
    this.over.throwIfAborted();
    this.#transport = transport;
    await this.client.connect(transport, { timeout: LONGEST_MS });
    await this.list(LONGEST_MS);
  }
}

import { setTimeout } from 'node:timers/promises';
import type { Model } from '../config/models.ts';
import type { Provider } from '../config/providers.ts';
import type { Client } from './http/client.ts';
import { type Listing, listModels } from './listing.ts';
import { Limiter } from './pacing/limiter.ts';

const DEFAULT_CONTEXT_WINDOW = 128_000;

/** A local server may be restarted with another window while the daemon runs on. */
const LISTING_LIFE_MS = 10 * 60_000;
const FIRST_LISTING_WAIT_MS = 1000;

/** What all agents on one base URL share: its connections, its limiter, and what it has told us of its models. */
export class Server {
  /** For each model's origin, the changes that a request needed in order to succeed. */
  readonly adaptations = new Map<string, { quirks: readonly string[]; largestOutput: number }>();
  /** When each model last answered. */
  readonly answeredAt = new Map<string, number>();
  /** The ids of models that refused chat completions, and then answered on the Responses API. */
  readonly needResponses = new Set<string>();
  /** The ids of models whose history it has dropped in silence. */
  readonly dropping = new Set<string>();
  readonly limiter = new Limiter();
  readonly #baseUrl: string;
  readonly #overflowedAt = new Map<string, number>();
  readonly #closing = new AbortController();
  #client: Promise<Client> | undefined;
  #listing: Listing = new Map();
  #listedAt = -Infinity;
  #listed: Promise<void> | undefined;
  #firstListed: Promise<void> | undefined;

  constructor(baseUrl: string) {
    this.#baseUrl = baseUrl;
  }

  client(): Promise<Client> {
    this.#client ??= import('./http/client.ts').then(({ Client }) => new Client(this.#baseUrl));
    return this.#client;
  }

  contextWindow({ id, contextWindow, provider, known }: Model): number {
    if (contextWindow) return contextWindow;
    void this.#refreshListing(provider);
    return this.#overflowedAt.get(id) ?? this.#listedWindow(id) ?? known?.contextWindow ?? DEFAULT_CONTEXT_WINDOW;
  }

  async settledWindow(model: Model): Promise<number> {
    if (!model.contextWindow && !model.known?.isOnHost) {
      const impatience = () => setTimeout(FIRST_LISTING_WAIT_MS, undefined, { ref: false });
      await (this.#firstListed ??= Promise.race([this.#refreshListing(model.provider), impatience()]));
    }
    return this.contextWindow(model);
  }

  /** A server whose own figure is known refuses what exceeds it. */
  statesWindow({ id, known }: Model): boolean {
    return Boolean(known?.isOnHost || this.#listedWindow(id));
  }

  learnWindow({ id }: Model, tokens: number): void {
    this.#overflowedAt.set(id, tokens);
  }

  /** A server that was away had no list to give, or may have come back with another window. */
  expireListing(): void {
    this.#listedAt = -Infinity;
  }

  async modelIds(provider: Provider): Promise<string[]> {
    await this.#refreshListing(provider);
    return [...this.#listing.keys()];
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await (await this.#client)?.close();
  }

  #listedWindow(id: string): number | undefined {
    // A server with one model, as llama.cpp is, serves it under any name.
    const [only] = this.#listing.size === 1 ? this.#listing.values() : [];
    return this.#listing.get(id) ?? only;
  }

  #refreshListing(provider: Provider): Promise<void> | undefined {
    if (performance.now() - this.#listedAt > LISTING_LIFE_MS) {
      this.#listedAt = performance.now();
      // Many servers have no list. Any real fault shows in the completion, with its cause.
      this.#listed = this.#list(provider).catch(() => {});
    }
    return this.#listed;
  }

  async #list(provider: Provider): Promise<void> {
    const listing = await listModels(await this.client(), provider, this.#closing.signal);
    for (const [id, window] of this.#listing) if (listing.get(id) !== window) this.#overflowedAt.clear();
    this.#listing = listing;
  }
}

import { setTimeout } from 'node:timers/promises';
import { at, countAt, listOf } from '../../shared/domain/json.ts';
import type { Model } from '../config/models.ts';
import type { Provider } from '../config/providers.ts';
import { DIALECTS } from './dialects/registry.ts';
import type { HttpClient } from './http/client.ts';
import { Limiter } from './pacing/limiter.ts';
import type { PaceMemory } from './pacing/memory.ts';

/** The ids of a server's models, each with its context window if the server reports it. */
type ModelList = Map<string, number | undefined>;

const DEFAULT_CONTEXT_WINDOW = 128_000;

/** A local server may be restarted with another window while the daemon runs on. */
const MODEL_LIST_TTL_MS = 10 * 60_000;
const FIRST_MODEL_LIST_WAIT_MS = 1000;
const MODEL_LIST_IDLE_TIMEOUT_MS = 5000;

/** The window that the server is running with comes before the largest that the model supports. */
const WINDOW_FIELDS = [
  'meta.n_ctx',
  'max_model_len',
  'loaded_context_length',
  'max_input_tokens',
  'context_length',
  'context_window',
  'max_context_length',
];

/** What all agents on one base URL share: its connections, its limiter, and what it has told us of its models. */
export class Server {
  /** For each model's origin, the changes that a request needed in order to succeed. */
  readonly adaptations = new Map<string, { quirks: readonly string[]; maxOutputTokens: number }>();
  /** When each model last answered. */
  readonly answeredAt = new Map<string, number>();
  /** The ids of models that refused chat completions, and then answered on the Responses API. */
  readonly needsResponsesApi = new Set<string>();
  /** The ids of models for which it has silently dropped part of a prompt. */
  readonly dropsInput = new Set<string>();
  readonly limiter: Limiter;
  readonly #baseUrl: string;
  readonly #windowsFromOverflows = new Map<string, number>();
  readonly #closing = new AbortController();
  #client: Promise<HttpClient> | undefined;
  #modelList: ModelList = new Map();
  #listedAt = -Infinity;
  #refreshing: Promise<void> | undefined;
  #firstRefresh: Promise<void> | undefined;

  constructor(baseUrl: string, memory?: PaceMemory) {
    this.limiter = new Limiter(memory);
    this.#baseUrl = baseUrl;
  }

  client(): Promise<HttpClient> {
    this.#client ??= import('./http/client.ts').then(({ HttpClient }) => new HttpClient(this.#baseUrl));
    return this.#client;
  }

  contextWindow({ id, contextWindow, provider, known }: Model): number {
    if (contextWindow) return contextWindow;
    void this.#refreshModelList(provider);
    return (
      this.#windowsFromOverflows.get(id) ?? this.#listedWindow(id) ?? known?.contextWindow ?? DEFAULT_CONTEXT_WINDOW
    );
  }

  async settledWindow(model: Model): Promise<number> {
    if (!model.contextWindow && !model.known?.isOnHost) {
      const timeout = () => setTimeout(FIRST_MODEL_LIST_WAIT_MS, undefined, { ref: false });
      await (this.#firstRefresh ??= Promise.race([this.#refreshModelList(model.provider), timeout()]));
    }
    return this.contextWindow(model);
  }

  /** A server whose window is known rejects a longer prompt, and does not cut it silently. */
  hasKnownWindow({ id, known }: Model): boolean {
    return Boolean(known?.isOnHost || this.#listedWindow(id));
  }

  recordOverflow({ id }: Model, tokens: number): void {
    this.#windowsFromOverflows.set(id, tokens);
  }

  /** After an outage, the list may be missing, or the server may have restarted with another window. */
  expireModelList(): void {
    this.#listedAt = -Infinity;
  }

  async modelIds(provider: Provider): Promise<string[]> {
    await this.#refreshModelList(provider);
    return [...this.#modelList.keys()];
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await (await this.#client)?.close();
  }

  #listedWindow(id: string): number | undefined {
    // A server with one model, as llama.cpp is, serves it under any name.
    const [only] = this.#modelList.size === 1 ? this.#modelList.values() : [];
    return this.#modelList.get(id) ?? only;
  }

  #refreshModelList(provider: Provider): Promise<void> | undefined {
    if (performance.now() - this.#listedAt > MODEL_LIST_TTL_MS) {
      this.#listedAt = performance.now();
      // Many servers have no list. If something is really wrong, the next completion reports it.
      this.#refreshing = this.#loadModelList(provider).catch(() => {});
    }
    return this.#refreshing;
  }

  async #loadModelList(provider: Provider): Promise<void> {
    const modelList = await fetchModelList(await this.client(), provider, this.#closing.signal);
    for (const [id, window] of this.#modelList) if (modelList.get(id) !== window) this.#windowsFromOverflows.clear();
    this.#modelList = modelList;
  }
}

async function fetchModelList(client: HttpClient, provider: Provider, signal: AbortSignal): Promise<ModelList> {
  const dialect = DIALECTS[provider.api];
  const headers = dialect.headers(provider, await provider.apiKey(), []);
  const request = { provider, path: dialect.modelsPath, headers, idleTimeoutMs: MODEL_LIST_IDLE_TIMEOUT_MS, signal };
  const modelList: ModelList = new Map();
  await client.send(request, (document) => {
    for (const model of listOf(at(document, 'data') ?? document)) {
      const id = at(model, 'id');
      if (typeof id === 'string') modelList.set(id, countAt(model, WINDOW_FIELDS));
    }
  });
  return modelList;
}

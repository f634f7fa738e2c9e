import { unlessAborted } from '../../shared/domain/async.ts';
import type { Model } from '../config/models.ts';
import { complete } from './complete.ts';
import { type Completion, type CompletionRequest, ModelError, type OfferedTool } from './contract.ts';
import { paceMemory } from './pacing/memory.ts';
import { Server } from './server.ts';

/** Long enough for a local server to load its model. */
const PROBE_TIMEOUT_MS = 60_000;

/** Every model request goes through the gateway. It owns the connections, and what is known about each server. */
export class Gateway {
  readonly #servers = new Map<string, Server>();
  readonly #inFlight = new Set<AbortController>();
  readonly #home: string | undefined;

  /** With a `home`, what it learns of each provider's pace is kept there. */
  constructor(home?: string) {
    this.#home = home;
  }

  /** Rejects with a `ModelError`, or with the signal's reason. */
  async complete(request: CompletionRequest): Promise<Completion> {
    request.signal.throwIfAborted();
    const controller = new AbortController();
    const { signal } = controller;
    const abort = () => controller.abort(request.signal.reason);
    request.signal.addEventListener('abort', abort);
    this.#inFlight.add(controller);
    try {
      // The caller returns at once on an abort, even if the request is in a wait that cannot be aborted.
      return await unlessAborted(complete(this.#serverOf(request.model), { ...request, signal }), signal);
    } finally {
      request.signal.removeEventListener('abort', abort);
      this.#inFlight.delete(controller);
    }
  }

  /** Resolves when the model's provider could use another member of a swarm. Rejects with the signal's reason. */
  waitForCapacity(model: Model, signal: AbortSignal): Promise<void> {
    return this.#serverOf(model).limiter.waitForCapacity(signal);
  }

  /** The best figure known now. It never waits for the server, so it may change after the first call. */
  contextWindow(model: Model): number {
    return this.#serverOf(model).contextWindow(model);
  }

  /** The same, after a moment's wait for a server that has not been asked yet. */
  settledWindow(model: Model): Promise<number> {
    return this.#serverOf(model).settledWindow(model);
  }

  /** What the model's server says that it serves; nothing if it does not say. */
  servedModels(model: Model): Promise<string[]> {
    return this.#serverOf(model).modelIds(model.provider);
  }

  /** Whether its server, or the catalogue for that very server, gives the model's window. */
  hasKnownWindow(model: Model): boolean {
    return this.#serverOf(model).hasKnownWindow(model);
  }

  /**
   * Checks server, key and model with a tiny request, since listing models may need no key. Without a `tool` it is
   * dropped at its first token. With one, it gives whether the model called that.
   */
  async probe(model: Model, tool?: OfferedTool): Promise<boolean> {
    const controller = new AbortController();
    const silence = new ModelError('model_error', `${model.provider.baseUrl} gave no reply in a minute. Check on it.`);
    const timer = setTimeout(() => controller.abort(silence), PROBE_TIMEOUT_MS);
    try {
      const { message } = await this.complete({
        model,
        messages: [{ role: 'user', content: tool ? `Call the tool ${tool.name}.` : 'Reply with the word OK.' }],
        tools: tool ? [tool] : [],
        tries: 1,
        idleTimeoutMs: PROBE_TIMEOUT_MS,
        outageTimeoutMs: 0,
        signal: controller.signal,
        bulk: false,
        whilePaused: () => undefined,
        onProgress: ({ type }) =>
          !tool && (type === 'delta' || type === 'rate_limited') && controller.abort('accepted'),
      });
      return message.calls.length > 0;
    } catch (error) {
      if (error !== 'accepted') throw error;
      return false;
    } finally {
      clearTimeout(timer);
    }
  }

  /** Drops every request and connection. */
  async close(): Promise<void> {
    for (const controller of this.#inFlight) controller.abort(new ModelError('model_error', 'agentd is stopping.'));
    await Promise.all([...this.#servers.values()].map((server) => server.close()));
    this.#servers.clear();
  }

  #serverOf({ provider: { baseUrl } }: Model): Server {
    const server =
      this.#servers.get(baseUrl) ?? new Server(baseUrl, this.#home ? paceMemory(this.#home, baseUrl) : undefined);
    this.#servers.set(baseUrl, server);
    return server;
  }
}

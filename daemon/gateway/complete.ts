// One model request from start to finish: wait for a permit, send, and retry or give up.
import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration } from '../../shared/domain/duration.ts';
import { messageOf } from '../../shared/domain/errors.ts';
import { totalTokens } from '../../shared/domain/usage.ts';
import type { Model } from '../config/models.ts';
import type { Provider } from '../config/providers.ts';
import { Adaptation } from './adaptation.ts';
import { type Completion, type CompletionRequest, ModelError } from './contract.ts';
import { DIALECTS } from './dialects/registry.ts';
import { checkNothingDropped } from './dropped-input.ts';
import { diagnose, explain } from './errors/diagnose.ts';
import { ErrorResponse, Failure } from './errors/failure.ts';
import type { HttpClient } from './http/client.ts';
import type { Limiter, Permit, PermitRequest } from './pacing/limiter.ts';
import { RetryPolicy } from './retry.ts';
import type { Server } from './server.ts';
import { estimateInput, spendOf } from './spend.ts';

/** The failures that callers handle specially. Every other one reaches them as `model_error`. */
const PUBLIC_KINDS = ['quota', 'overflow', 'rejected'] as const;

/** The server does not have this dialect's endpoint. */
class NoSuchApi extends ModelError {}

/** Only transient failures count against `request.tries`. Rate limits, outages, key renewals and new quirks do not. */
export async function complete(server: Server, request: CompletionRequest): Promise<Completion> {
  const { model, signal } = request;
  if (model.provider.api === 'chat' && server.needsResponsesApi.has(model.id)) return viaResponsesApi(server, request);
  const client = await server.client();
  const adaptation = new Adaptation(server, request);
  const retryPolicy = new RetryPolicy(server, request);
  let refusedKey: string | undefined;
  let lastReason = '';
  let hadOutage = false;
  const since = performance.now();
  let notBefore = since;

  for (;;) {
    const key = await keyOf(model.provider);
    const permit = await acquirePermit(server.limiter, request, { key, since, notBefore });
    try {
      const completion = await attempt(server, adaptation.request, { client, key, permit, quirks: adaptation.quirks });
      permit.release({ tokens: totalTokens(completion.spend.usage) });
      adaptation.remember();
      if (hadOutage) server.expireModelList();
      return completion;
    } catch (error) {
      if (signal.aborted || !(error instanceof Failure || error instanceof ErrorResponse)) {
        permit.release();
        throw error;
      }
      const failure = error instanceof ErrorResponse ? diagnose(error, model) : error;
      const reason = explain(failure, model, key);
      const isAdapted = error instanceof ErrorResponse && failure.kind !== 'rate_limit' && adaptation.adaptTo(error);
      // The wait before the next attempt, or the failure to give up with.
      const next = isAdapted ? 0 : retryPolicy.after(failure);
      // This must come before the release, which would send the next waiting request.
      if (next instanceof Failure && next.kind === 'quota')
        server.limiter.rejectWaiting(key, new ModelError('quota', explain(next, model, key)));
      permit.release(failure.kind === 'rate_limit' && typeof next === 'number' ? { tokens: 0, waitMs: next } : {});

      if (failure.kind === 'wrong_api') {
        request.onProgress({ type: 'retry', reason });
        try {
          return await viaResponsesApi(server, request);
        } catch (responsesError) {
          // A proxy may relay the advice without having that API. Then we stay on this one, if a quirk can help.
          if (!(isAdapted && responsesError instanceof NoSuchApi)) throw responsesError;
        }
      } else if (next instanceof Failure) {
        // A refused key gets one more attempt, if the key command now prints a different one.
        if (next.kind !== 'key' || refusedKey || (await keyOf(model.provider, key)) === key)
          throw await giveUp(server, next, model, key);
        refusedKey = key;
      } else if (failure.kind === 'rate_limit') {
        // Inside a stream, a rate limit can come after deltas. Only `retry` discards them.
        if (error instanceof ErrorResponse && error.status === 200) request.onProgress({ type: 'retry', reason });
        request.onProgress({ type: 'rate_limited', reason });
        notBefore = performance.now() + next;
      } else {
        if (failure.kind !== 'outage' || reason !== lastReason) request.onProgress({ type: 'retry', reason });
        if (failure.kind === 'outage') {
          const timeout = formatDuration(retryPolicy.outageTimeoutMs);
          request.onProgress({ type: 'offline', reason: `waiting up to ${timeout}: ${reason}` });
        }
        await sleep(next, undefined, { signal });
      }
      lastReason = reason;
      hadOutage ||= failure.kind === 'outage';
    }
  }
}

/** If the agent turns out to be paused, it gives the permit back and queues again once it is resumed. */
async function acquirePermit(
  limiter: Limiter,
  request: CompletionRequest,
  queued: Pick<PermitRequest, 'key' | 'since' | 'notBefore'>,
): Promise<Permit> {
  const { model, bulk, signal } = request;
  const { baseUrl, pacing } = model.provider;
  const tokens = pacing.tokensPerMinute ? estimateInput(request) : 0;

  function onWait(isLimited: boolean): void {
    // A request that was rate-limited itself has already reported the server's message.
    if (queued.notBefore > queued.since) return;
    request.onProgress(
      isLimited ? { type: 'rate_limited', reason: `${baseUrl} is limiting requests.` } : { type: 'queued' },
    );
  }

  for (;;) {
    const permit = await limiter.acquire({ ...queued, pacing, bulk, tokens, signal, onWait });
    const paused = request.whilePaused();
    if (!paused) return permit;
    permit.release({ tokens: 0 });
    await paused;
  }
}

interface AttemptOptions {
  client: HttpClient;
  key: string | undefined;
  permit: Permit;
  quirks: readonly string[];
}

/** Sends the request once. Fails with a `Failure` or an `ErrorResponse`. */
async function attempt(server: Server, request: CompletionRequest, options: AttemptOptions): Promise<Completion> {
  const { client, key, permit, quirks } = options;
  const { model, idleTimeoutMs, signal } = request;
  const { provider } = model;
  signal.throwIfAborted();

  const dialect = DIALECTS[provider.api];
  const body = dialect.encode(request, quirks);
  const headers = dialect.headers(provider, key, quirks);
  const reader = dialect.reader(request);
  request.onProgress({ type: 'sent' });
  await client.send(
    { provider, path: dialect.path, body, headers, idleTimeoutMs, signal, onAccepted: () => permit.accepted() },
    (event) => reader.read(event),
  );

  const { message, truncated, usage } = reader.finish();
  server.answeredAt.set(model.id, performance.now());
  if (!message.content.trim() && !message.calls.length && estimateInput(request) >= server.contextWindow(model))
    throw new Failure('overflow', 'sent an empty reply to a conversation that fills its context window');
  checkNothingDropped(server, request, quirks, usage);
  return { message, truncated, spend: spendOf(request, message, usage) };
}

async function giveUp(server: Server, failure: Failure, model: Model, key?: string): Promise<ModelError> {
  if (failure.details.contextWindow) server.recordOverflow(model, failure.details.contextWindow);
  const modelIds = failure.kind === 'unknown_model' ? await server.modelIds(model.provider) : [];
  const kind = PUBLIC_KINDS.find((publicKind) => publicKind === failure.kind) ?? 'model_error';
  const message = explain(failure, model, key, modelIds);
  return failure.kind === 'no_api' ? new NoSuchApi(kind, message) : new ModelError(kind, message);
}

async function viaResponsesApi(server: Server, request: CompletionRequest): Promise<Completion> {
  const model: Model = { ...request.model, provider: { ...request.model.provider, api: 'responses' } };
  const completion = await complete(server, { ...request, model });
  server.needsResponsesApi.add(model.id);
  return completion;
}

async function keyOf(provider: Provider, refused?: string): Promise<string | undefined> {
  try {
    return await provider.apiKey(refused);
  } catch (error) {
    throw new ModelError('model_error', messageOf(error));
  }
}

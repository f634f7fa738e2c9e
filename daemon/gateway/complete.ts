import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration } from '../../shared/domain/duration.ts';
import { messageOf } from '../../shared/domain/errors.ts';
import { totalTokens } from '../../shared/domain/usage.ts';
import type { Model } from '../config/models.ts';
import type { Provider } from '../config/providers.ts';
import { Adaptation } from './adaptation.ts';
import { attempt } from './attempt.ts';
import { chatApi } from './chat/api.ts';
import { type Completion, type CompletionRequest, ModelError } from './contract.ts';
import { diagnose, explain } from './diagnose.ts';
import { Fault, Refusal } from './fault.ts';
import { messagesApi } from './messages/api.ts';
import { takePlace } from './pacing/place.ts';
import { Patience } from './patience.ts';
import { responsesApi } from './responses/api.ts';
import type { Server } from './server.ts';
import type { WireApi } from './wire-api.ts';

const APIS: Record<Provider['api'], WireApi> = { chat: chatApi, responses: responsesApi, messages: messagesApi };

const TOLD_APART = ['quota', 'overflow', 'rejected'] as const;

/** The address has nothing at this API's path. */
class NoSuchApi extends ModelError {}

/** Tries until there is a reply. Rate limits, outages, a renewed key and newly learnt quirks use up no try. */
export async function complete(server: Server, request: CompletionRequest): Promise<Completion> {
  const { model, signal } = request;
  if (model.provider.api === 'chat' && server.needResponses.has(model.id)) return viaResponses(server, request);
  const api = APIS[model.provider.api];
  const client = await server.client();
  const adaptation = new Adaptation(server, api, request);
  const patience = new Patience(server, request);
  let refusedKey: string | undefined;
  let lastReason = '';
  let wasAway = false;
  const since = performance.now();
  let notBefore = since;

  for (;;) {
    const key = await keyOf(model.provider);
    const place = await takePlace(server.limiter, request, { key, since, notBefore });
    try {
      const route = { server, client, api, key, quirks: adaptation.quirks, onAccepted: () => place.accepted() };
      const completion = await attempt(route, adaptation.request);
      place.leave({ tokens: totalTokens(completion.spend.usage) });
      adaptation.remember();
      if (wasAway) server.expireListing();
      return completion;
    } catch (error) {
      if (signal.aborted || !(error instanceof Fault || error instanceof Refusal)) {
        place.leave();
        throw error;
      }
      const fault = diagnose(error, model);
      const reason = explain(fault, model, key);
      const isAdapted = error instanceof Refusal && fault.kind !== 'rate_limit' && adaptation.adaptTo(error);
      const next = isAdapted ? 0 : patience.after(fault);
      // Before the place is free, or the next in line would be sent.
      if (next instanceof Fault && next.kind === 'quota')
        server.limiter.turnAway(key, new ModelError('quota', explain(next, model, key)));
      place.leave(fault.kind === 'rate_limit' && typeof next === 'number' ? { tokens: 0, waitMs: next } : {});

      if (fault.kind === 'wrong_api') {
        request.onProgress({ type: 'retry', reason });
        try {
          return await viaResponses(server, request);
        } catch (failure) {
          // A proxy may pass that advice on and have no such API. Only then is it better to stay, and do without.
          if (!(isAdapted && failure instanceof NoSuchApi)) throw failure;
        }
      } else if (next instanceof Fault) {
        if (next.kind !== 'key' || refusedKey || (await keyOf(model.provider, key)) === key)
          throw await giveUp(server, next, model, key);
        refusedKey = key;
      } else if (fault.kind === 'rate_limit') {
        // Inside a stream a rate limit can follow deltas, which only `retry` voids.
        if (error instanceof Refusal && error.status === 200) request.onProgress({ type: 'retry', reason });
        request.onProgress({ type: 'rate_limited', reason });
        notBefore = performance.now() + next;
      } else {
        if (fault.kind !== 'outage' || reason !== lastReason) request.onProgress({ type: 'retry', reason });
        if (fault.kind === 'outage')
          request.onProgress({
            type: 'offline',
            reason: `waiting up to ${formatDuration(patience.outageMs)}: ${reason}`,
          });
        await sleep(next, undefined, { signal });
      }
      lastReason = reason;
      wasAway ||= fault.kind === 'outage';
    }
  }
}

async function giveUp(server: Server, fault: Fault, model: Model, key: string | undefined): Promise<ModelError> {
  if (fault.details.window) server.learnWindow(model, fault.details.window);
  const choices = fault.kind === 'unknown_model' ? await server.modelIds(model.provider) : [];
  const kind = TOLD_APART.find((told) => told === fault.kind) ?? 'model_error';
  return new (fault.kind === 'no_api' ? NoSuchApi : ModelError)(kind, explain(fault, model, key, choices));
}

async function viaResponses(server: Server, request: CompletionRequest): Promise<Completion> {
  const model: Model = { ...request.model, provider: { ...request.model.provider, api: 'responses' } };
  const completion = await complete(server, { ...request, model });
  server.needResponses.add(model.id);
  return completion;
}

async function keyOf(provider: Provider, refused?: string): Promise<string | undefined> {
  try {
    return await provider.apiKey(refused);
  } catch (error) {
    throw new ModelError('model_error', messageOf(error));
  }
}

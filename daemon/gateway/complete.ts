import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../shared/domain/errors.ts';
import { totalTokens } from '../../shared/domain/usage.ts';
import type { Model } from '../config/models.ts';
import type { Provider } from '../config/providers.ts';
import { attempt } from './attempt.ts';
import { chatApi } from './chat/api.ts';
import { type Completion, type CompletionRequest, ModelError } from './contract.ts';
import { diagnose, explain, textToMatch } from './diagnose.ts';
import { Fault, Refusal } from './fault.ts';
import { takePlace } from './pacing/place.ts';
import { responsesApi } from './responses/api.ts';
import type { Server } from './server.ts';
import { originOf, type WireApi } from './wire-api.ts';

const APIS: Record<Provider['api'], WireApi> = { chat: chatApi, responses: responsesApi };

const TOLD_APART = ['quota', 'overflow', 'rejected'] as const;

const FIRST_BACKOFF_MS = 500;
const LONGEST_BACKOFF_MS = 30_000;
const SHORTEST_WAIT_MS = 50;

/** Tries until there is a reply. Rate limits, a renewed key and newly learnt quirks use up no try. */
export async function complete(server: Server, request: CompletionRequest): Promise<Completion> {
  const { model, signal } = request;
  if (model.provider.api === 'chat' && server.needResponses.has(model.id)) return viaResponses(server, request);
  const api = APIS[model.provider.api];
  const client = await server.client();
  let quirks = server.quirks.get(originOf(model)) ?? [];
  let refusedKey: string | undefined;
  let failures = 0;
  let rateLimits = 0;
  const since = performance.now();
  let notBefore = since;

  for (;;) {
    const key = await keyOf(model.provider);
    const place = await takePlace(server.limiter, request, { key, since, notBefore });
    try {
      const completion = await attempt(
        { server, client, api, key, quirks, onAccepted: () => place.accepted() },
        request,
      );
      place.leave({ tokens: totalTokens(completion.spend.usage) });
      const lasting = quirks.filter((name) => !api.quirks[name]?.passing);
      if (lasting.length) server.quirks.set(originOf(model), lasting);
      return completion;
    } catch (error) {
      if (signal.aborted || !(error instanceof Fault || error instanceof Refusal)) {
        place.leave();
        throw error;
      }
      const fault = diagnose(error, model);
      const reason = explain(fault, model, key);
      const waitMs = fault.kind === 'rate_limit' ? waitAfter(fault, ++rateLimits) : undefined;
      // Before the place is free, or the next in line would be sent.
      if (fault.kind === 'quota') server.limiter.turnAway(key, new ModelError('quota', reason));
      place.leave(waitMs ? { tokens: 0, waitMs } : {});
      const quirk = error instanceof Refusal && fault.kind !== 'rate_limit' && findNewQuirk(request, quirks, error);

      if (quirk) {
        quirks = [...quirks, quirk];
        request.onProgress({ type: 'retry', reason });
      } else if (fault.kind === 'wrong_api') {
        request.onProgress({ type: 'retry', reason });
        return viaResponses(server, request);
      } else if (fault.kind === 'key' && !refusedKey && (await keyOf(model.provider, key)) !== key) {
        refusedKey = key;
      } else if (waitMs) {
        // Inside a stream a rate limit can follow deltas, which only `retry` voids.
        if (error instanceof Refusal && error.status === 200) request.onProgress({ type: 'retry', reason });
        request.onProgress({ type: 'rate_limited', reason });
        notBefore = performance.now() + waitMs;
      } else if (fault.kind === 'transient' && ++failures < request.tries) {
        request.onProgress({ type: 'retry', reason });
        await sleep(waitAfter(fault, failures), undefined, { signal });
      } else {
        if (fault.details.window) server.learnWindow(model, fault.details.window);
        const choices = fault.kind === 'unknown_model' ? await server.modelIds(model.provider) : [];
        const kind = TOLD_APART.find((told) => told === fault.kind) ?? 'model_error';
        throw new ModelError(kind, explain(fault, model, key, { tries: failures, choices }));
      }
    }
  }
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

function findNewQuirk(request: CompletionRequest, known: readonly string[], refusal: Refusal): string | undefined {
  const text = textToMatch(refusal);
  return Object.entries(APIS[request.model.provider.api].quirks).find(
    ([name, { signs, applies }]) =>
      !known.includes(name) && applies?.(request) !== false && signs.every((sign) => sign.test(text)),
  )?.[0];
}

/** Never sooner than the server asked. The jitter keeps agents that were refused together from returning together. */
function waitAfter({ details: { waitMs } }: Fault, count: number): number {
  if (waitMs !== undefined) return waitMs + SHORTEST_WAIT_MS * (1 + Math.random());
  return Math.min(FIRST_BACKOFF_MS * 2 ** (count - 1), LONGEST_BACKOFF_MS) * (0.5 + Math.random() / 2);
}

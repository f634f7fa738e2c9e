import type { CompletionRequest } from '../contract.ts';
import { estimateInput } from '../spend.ts';
import type { Claim, Limiter, Place } from './limiter.ts';

/** Waits for a request's turn. An agent that proves to be paused hands the place on, and comes back when it resumes. */
export async function takePlace(
  limiter: Limiter,
  request: CompletionRequest,
  turn: Pick<Claim, 'key' | 'since' | 'notBefore'>,
): Promise<Place> {
  const { model, bulk, signal } = request;
  const { baseUrl, pacing } = model.provider;
  const tokens = pacing.tokensPerMinute ? estimateInput(request) : 0;

  function onWait(isLimited: boolean): void {
    // One that was refused itself has shown the server's own words.
    if (turn.notBefore > turn.since) return;
    request.onProgress(
      isLimited ? { type: 'rate_limited', reason: `${baseUrl} is limiting requests.` } : { type: 'queued' },
    );
  }

  for (;;) {
    const place = await limiter.take({ ...turn, pacing, bulk, tokens, signal, onWait });
    const holdUp = request.holdUp();
    if (!holdUp) return place;
    place.leave({ tokens: 0 });
    await holdUp;
  }
}

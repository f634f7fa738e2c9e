import { formatDuration } from '../../shared/domain/duration.ts';
import type { CompletionRequest } from './contract.ts';
import { Failure } from './errors/failure.ts';
import type { Server } from './server.ts';

const FIRST_BACKOFF_MS = 500;
const MAX_BACKOFF_MS = 30_000;
const MAX_OUTAGE_BACKOFF_MS = 5000;
const MIN_WAIT_MS = 50;

/** The outage timeout for a server that has never answered, whose address may simply be wrong. */
const GRACE_MS = 3000;

/** Decides how long one request waits after each failure, and when it gives up. */
export class RetryPolicy {
  readonly #server: Server;
  readonly #request: CompletionRequest;
  readonly #counts = { transient: 0, rate_limit: 0, outage: 0 };
  #downSince: number | undefined;
  #limitedSince: number | undefined;
  #wasLoading = false;

  constructor(server: Server, request: CompletionRequest) {
    this.#server = server;
    this.#request = request;
  }

  get outageTimeoutMs(): number {
    const { outageTimeoutMs } = this.#request;
    return this.#wasLoading || this.#server.answeredAt.size ? outageTimeoutMs : Math.min(outageTimeoutMs, GRACE_MS);
  }

  /** The wait before the next attempt, or else the failure to give up with. */
  after(failure: Failure): number | Failure {
    if (failure.kind === 'outage') return this.#afterOutage(failure);
    this.#downSince = undefined;
    if (failure.kind === 'rate_limit') return this.#afterRateLimit(failure);
    if (failure.kind !== 'transient') return failure;
    const tries = ++this.#counts.transient;
    if (tries < this.#request.tries) return backOff(failure, tries, MAX_BACKOFF_MS);
    return tries > 1 ? failure.with({ retrySummary: `Tried ${tries} times.` }) : failure;
  }

  #afterOutage(failure: Failure): number | Failure {
    const now = performance.now();
    this.#wasLoading ||= Boolean(failure.details.isLoading);
    const waited = now - (this.#downSince ??= now - (failure.details.elapsedMs ?? 0));
    const left = this.outageTimeoutMs - waited;
    if (left > 0) return Math.min(backOff(failure, ++this.#counts.outage, MAX_OUTAGE_BACKOFF_MS), left);
    return this.#counts.outage ? failure.with({ retrySummary: `Tried for ${formatDuration(waited)}.` }) : failure;
  }

  /** A rate limit that blocks every request to the model for the whole outage timeout counts as a used-up quota. */
  #afterRateLimit(failure: Failure): number | Failure {
    const { model, outageTimeoutMs } = this.#request;
    const now = performance.now();
    const waited = now - Math.max((this.#limitedSince ??= now), this.#server.answeredAt.get(model.id) ?? -Infinity);
    if (waited <= outageTimeoutMs) return backOff(failure, ++this.#counts.rate_limit, MAX_BACKOFF_MS);
    const kind = /overloaded/i.test(failure.details.serverMessage ?? '') ? 'fatal' : 'quota';
    return new Failure(kind, failure.message, {
      serverMessage: failure.details.serverMessage,
      retrySummary: `It took none for ${formatDuration(waited)}.`,
      fix: 'Resume later, or raise limits.outage_timeout.',
    });
  }
}

/** Never sooner than the server asked. The jitter stops agents that failed together from retrying together. */
function backOff({ details: { waitMs } }: Failure, count: number, maxMs: number): number {
  if (waitMs !== undefined) return waitMs + MIN_WAIT_MS * (1 + Math.random());
  return Math.min(FIRST_BACKOFF_MS * 2 ** (count - 1), maxMs) * (0.5 + Math.random() / 2);
}

import { formatDuration } from '../../shared/domain/duration.ts';
import type { CompletionRequest } from './contract.ts';
import { Fault } from './fault.ts';
import type { Server } from './server.ts';

const FIRST_BACKOFF_MS = 500;
const LONGEST_BACKOFF_MS = 30_000;
const LONGEST_OUTAGE_BACKOFF_MS = 5000;
const SHORTEST_WAIT_MS = 50;

/** For a server that has never answered, whose address may simply be wrong. */
const GRACE_MS = 3000;

/** How long one request waits after each kind of fault, and when it stops. */
export class Patience {
  readonly #server: Server;
  readonly #request: CompletionRequest;
  readonly #counts = { transient: 0, rate_limit: 0, outage: 0 };
  #awaySince: number | undefined;
  #limitedSince: number | undefined;
  #wasLoading = false;

  constructor(server: Server, request: CompletionRequest) {
    this.#server = server;
    this.#request = request;
  }

  /** How long the server may be away. */
  get outageMs(): number {
    const { outageTimeoutMs } = this.#request;
    return this.#wasLoading || this.#server.answeredAt.size ? outageTimeoutMs : Math.min(outageTimeoutMs, GRACE_MS);
  }

  /** The wait before the next try, or else the fault to end with. */
  after(fault: Fault): number | Fault {
    if (fault.kind === 'outage') return this.#afterOutage(fault);
    this.#awaySince = undefined;
    if (fault.kind === 'rate_limit') return this.#afterRateLimit(fault);
    if (fault.kind !== 'transient') return fault;
    const tries = ++this.#counts.transient;
    if (tries < this.#request.tries) return backOff(fault, tries, LONGEST_BACKOFF_MS);
    return tries > 1 ? fault.with({ effort: `Tried ${tries} times.` }) : fault;
  }

  #afterOutage(fault: Fault): number | Fault {
    const now = performance.now();
    this.#wasLoading ||= Boolean(fault.details.isLoading);
    const waited = now - (this.#awaySince ??= now - (fault.details.afterMs ?? 0));
    const left = this.outageMs - waited;
    if (left > 0) return Math.min(backOff(fault, ++this.#counts.outage, LONGEST_OUTAGE_BACKOFF_MS), left);
    return this.#counts.outage ? fault.with({ effort: `Tried for ${formatDuration(waited)}.` }) : fault;
  }

  /** A limit that lets no request for the model through, for as long as an outage may last, is a quota. */
  #afterRateLimit(fault: Fault): number | Fault {
    const { model, outageTimeoutMs } = this.#request;
    const now = performance.now();
    const waited = now - Math.max((this.#limitedSince ??= now), this.#server.answeredAt.get(model.id) ?? -Infinity);
    if (waited <= outageTimeoutMs) return backOff(fault, ++this.#counts.rate_limit, LONGEST_BACKOFF_MS);
    const kind = /overloaded/i.test(fault.details.said ?? '') ? 'fatal' : 'quota';
    return new Fault(kind, fault.message, {
      said: fault.details.said,
      effort: `It took none for ${formatDuration(waited)}.`,
      fix: 'Resume later, or raise limits.outage_timeout.',
    });
  }
}

/** Never sooner than the server asked. The jitter keeps agents that were refused together from returning together. */
function backOff({ details: { waitMs } }: Fault, count: number, longest: number): number {
  if (waitMs !== undefined) return waitMs + SHORTEST_WAIT_MS * (1 + Math.random());
  return Math.min(FIRST_BACKOFF_MS * 2 ** (count - 1), longest) * (0.5 + Math.random() / 2);
}

// The two ways in which one try fails.

export type FaultKind =
  // Reasons to try again: after a wait, with a renewed key, or on another API.
  | 'transient'
  | 'outage'
  | 'rate_limit'
  | 'key'
  | 'wrong_api'
  // Reasons to give up.
  | 'no_api'
  | 'unknown_model'
  | 'fatal'
  | 'quota'
  | 'overflow'
  | 'rejected';

interface FaultDetails {
  fix?: string;
  /** The server's own words, not yet made safe to show. */
  said?: string;
  /** A sentence on how long or how often it was tried. */
  effort?: string;
  waitMs?: number;
  /** Of an outage: the server says that it is starting, or how long it was silent before this was known. */
  isLoading?: boolean;
  afterMs?: number;
  /** The context window, in tokens, that an overflow gave away. */
  window?: number;
}

/** A failure whose cause is known. The message continues a sentence that begins with the server's address. */
export class Fault extends Error {
  readonly kind: FaultKind;
  readonly details: FaultDetails;

  constructor(kind: FaultKind, what: string, details: FaultDetails = {}) {
    super(what);
    this.kind = kind;
    this.details = details;
  }

  with(more: FaultDetails): Fault {
    return new Fault(this.kind, this.message, { ...this.details, ...more });
  }
}

export const tooLarge = (): Fault =>
  new Fault('fatal', 'sent a reply too large to keep', { fix: 'Set max_output_tokens for the model.' });

/** An error as the server sent it, with an error status or inside a stream. */
export class Refusal extends Error {
  readonly status: number;
  readonly body: unknown;
  readonly headers: Headers;

  constructor(status: number, body: unknown, headers: Headers) {
    super(typeof body === 'string' ? body : JSON.stringify(body));
    this.status = status;
    this.body = body;
    this.headers = headers;
  }
}

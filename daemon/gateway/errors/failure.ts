// How one attempt at a request fails. Neither error leaves the gateway: callers get a `ModelError`.

export type FailureKind =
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

interface FailureDetails {
  /** Advice for the user. `{url}` stands for the setting that holds the server's address. */
  fix?: string;
  /** Untrusted: it may hold the key or terminal escapes. */
  serverMessage?: string;
  /** A sentence that says how long or how often the request was retried. */
  retrySummary?: string;
  /** How long the server asks us to wait. */
  waitMs?: number;
  /** For an outage: the server says that it is loading the model. */
  isLoading?: boolean;
  /** For an outage: how long the attempt took to fail. */
  elapsedMs?: number;
  /** For an overflow: the context window that it revealed, in tokens. */
  contextWindow?: number;
}

/** A failure whose cause is known. The message continues a sentence that begins with the server's address. */
export class Failure extends Error {
  readonly kind: FailureKind;
  readonly details: FailureDetails;

  constructor(kind: FailureKind, message: string, details: FailureDetails = {}) {
    super(message);
    this.kind = kind;
    this.details = details;
  }

  with(more: FailureDetails): Failure {
    return new Failure(this.kind, this.message, { ...this.details, ...more });
  }
}

export const replyTooLarge = (): Failure =>
  new Failure('fatal', 'sent a reply too large to keep', { fix: 'Set max_output_tokens for the model.' });

/** An error as the server sent it, not yet diagnosed. One that arrives inside a stream has status 200. */
export class ErrorResponse extends Error {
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

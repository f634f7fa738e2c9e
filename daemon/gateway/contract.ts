import type { Spend } from '../../shared/domain/events.ts';
import type { AssistantMessage, Message } from '../../shared/domain/message.ts';
import type { Model } from '../config/models.ts';

export interface OfferedTool {
  name: string;
  description: string;
  /** JSON Schema. */
  parameters: Record<string, unknown>;
}

/** `retry` discards the deltas so far. `queued`, `rate_limited` and `offline` last until the next `sent`. */
export type Progress =
  | { type: 'queued' }
  | { type: 'sent' }
  | { type: 'delta'; channel: 'text' | 'thinking'; text: string }
  | { type: 'retry'; reason: string }
  | { type: 'rate_limited'; reason: string }
  | { type: 'offline'; reason: string }
  /** For the user, with the run's result. */
  | { type: 'note'; text: string };

export interface CompletionRequest {
  model: Model;
  /** Each reply with calls is followed by one result for each, in the calls' order. Messages are never mutated. */
  messages: readonly Message[];
  tools: readonly OfferedTool[];
  /** The tools are listed only so that the cached prefix matches: the reply should be text. */
  textOnly?: boolean;
  tries: number;
  idleTimeoutMs: number;
  /** How long to wait for a server that is down, or that rate-limits every request. */
  outageTimeoutMs: number;
  /** Aborting drops the request at once, and rejects with the signal's reason. */
  signal: AbortSignal;
  /** Part of a swarm, so it lets single agents go first. */
  bulk: boolean;
  /** Called before every attempt. A paused agent returns a promise, which delays the attempt. It never throws. */
  whilePaused(): Promise<void> | undefined;
  onProgress(progress: Progress): void;
}

export interface Completion {
  /** It may have neither text nor calls. */
  message: AssistantMessage;
  /** Estimated where the server reports none. */
  spend: Spend;
  /** The server stopped at its output limit. */
  truncated: boolean;
}

/** A request that failed for good. The message names the cause and the fix, and never holds a key. */
export class ModelError extends Error {
  /** `rejected`: the provider refused this request's content, and may accept one with less of it. */
  readonly kind: 'model_error' | 'quota' | 'overflow' | 'rejected';

  constructor(kind: ModelError['kind'], message: string) {
    super(message);
    this.kind = kind;
  }
}

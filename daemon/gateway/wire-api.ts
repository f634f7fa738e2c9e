// What the gateway needs from an API, such as chat completions. Retries, errors and cost are common to all.
import type { AssistantMessage } from '../../shared/domain/message.ts';
import type { Usage } from '../../shared/domain/usage.ts';
import type { Model } from '../config/models.ts';
import type { CompletionRequest } from './contract.ts';

export interface WireApi {
  path: string;
  quirks: Record<string, Quirk>;
  /** The request's body, given the names of the quirks to allow for. */
  encode(request: CompletionRequest, quirks: readonly string[]): Buffer;
  reader(request: CompletionRequest): ReplyReader;
}

/** A way in which some servers want a request changed, which they tell by refusing it. */
export interface Quirk {
  /** The refusal matches every one of these. */
  signs: RegExp[];
  /** It holds for the refused request only, and is not remembered. */
  passing?: boolean;
}

/** Both throw a `Fault` for a reply that cannot be used. */
export interface ReplyReader {
  read(event: unknown): void;
  finish(): Reply;
}

export interface Reply {
  message: AssistantMessage;
  /** As much as the server reported. */
  usage: Partial<Usage>;
  truncated: boolean;
}

/** Reasoning and signatures mean something only to the server and model that made them. */
export const originOf = ({ provider, id }: Model): string => `${provider.baseUrl} ${id}`;

// A dialect is one model API, such as Chat Completions. It only encodes requests and reads replies: retries, error
// handling and cost are the same for all.
import type { AssistantMessage } from '../../../shared/domain/message.ts';
import type { Model } from '../../config/models.ts';
import type { Provider } from '../../config/providers.ts';
import type { CompletionRequest } from '../contract.ts';
import type { ReportedUsage } from '../spend.ts';

export interface Dialect {
  /** Both paths are relative to the provider's base URL. */
  path: string;
  modelsPath: string;
  /** The first quirk that matches an error response is applied, so the order matters. */
  quirks: Record<string, Quirk>;
  headers(provider: Provider, key: string | undefined, quirks: readonly string[]): Record<string, string>;
  /** For an API that requires an output limit in every request. */
  defaultOutputLimit?(model: Model, contextWindow: number): number;
  /** The request's body. `quirks` names the active ones. */
  encode(request: CompletionRequest, quirks: readonly string[]): Buffer;
  reader(request: CompletionRequest): ReplyReader;
}

/** A change to the request that only some servers need. It becomes active when an error response asks for it. */
export interface Quirk {
  /** The error response must match all of these. */
  patterns: RegExp[];
  /** It is used for the failed request only, and not remembered for later ones. */
  isTemporary?: boolean;
  /** False if it would not change this request. */
  applies?: (request: CompletionRequest) => boolean;
}

/** Builds one reply from its stream of events. Both methods throw a `Failure` if the reply is unusable. */
export interface ReplyReader {
  read(event: unknown): void;
  finish(): Reply;
}

export interface Reply {
  message: AssistantMessage;
  usage: ReportedUsage;
  truncated: boolean;
}

/** Identifies who made a reply. Reasoning and signatures are valid only for the same server, model and API. */
export const originOf = ({ provider, id }: Model): string => `${provider.baseUrl} ${id} ${provider.api}`;

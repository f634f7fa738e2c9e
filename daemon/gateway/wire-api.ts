// What the gateway needs from an API, such as chat completions. Retries, errors and cost are common to all.
import type { AssistantMessage } from '../../shared/domain/message.ts';
import type { Usage } from '../../shared/domain/usage.ts';
import type { Model } from '../config/models.ts';
import type { CompletionRequest } from './contract.ts';
import { Fault, tooLarge } from './fault.ts';

export interface WireApi {
  path: string;
  quirks: Record<string, Quirk>;
  headers?(quirks: readonly string[]): Record<string, string>;
  /** For an API that needs a limit in every request. */
  defaultOutputLimit?(model: Model, window: number): number;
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
  /** Whether it would change anything. */
  applies?: (request: CompletionRequest) => boolean;
}

/** Both throw a `Fault` for a reply that cannot be used. */
export interface ReplyReader {
  read(event: unknown): void;
  finish(): Reply;
}

export interface Reply {
  message: AssistantMessage;
  /** As much as the server reported. */
  usage: Partial<Usage & { cacheWrites: number; cost: number }>;
  truncated: boolean;
}

/** About a million tokens. */
const MAX_REPLY_CHARS = 4_000_000;
const MAX_CALLS = 1024;

/** The words in which a server refuses a field. */
export const UNWANTED =
  /unsupported|not (supported|permitted|allowed)|extra_forbidden|unknown (name|field|param)|unrecognized/i;

/** Reasoning and signatures mean something only to the server, model and API that made them. */
export const originOf = ({ provider, id }: Model): string => `${provider.baseUrl} ${id} ${provider.api}`;

export const isClaude = ({ id }: Model): boolean => /claude/i.test(id);

/** Claude's cache is lost when the choice changes, and the cache is why the tools are listed. */
export const toolChoiceOf = ({ textOnly, tools, model }: CompletionRequest): 'none' | undefined =>
  textOnly && tools.length && !isClaude(model) ? 'none' : undefined;

export const NO_TOOL_CHOICE: Quirk = { signs: [/tool.?choice/i], applies: (request) => Boolean(toolChoiceOf(request)) };

/** Moonshot wants a type even for a property that takes any. */
export const TYPED_SCHEMAS: Quirk = { signs: [/type is not defined|must have a \W*type\W* key/] };

export const dialectOf = (model: Model, quirks: readonly string[]) => ({
  origin: originOf(model),
  vision: model.vision,
  ...Object.fromEntries(quirks.map((name) => [name, true])),
});

/** From encoded pieces, so that a step costs one copy of the history and no conversion of it. */
export function spliceBody(options: object, tools: string[], historyKey: string, history: Buffer[]): Buffer {
  const offered = tools.length ? `,"tools":[${tools.join(',')}]` : '';
  const head = `${JSON.stringify(options).slice(0, -1)}${offered},"${historyKey}":[`;
  return Buffer.concat([Buffer.from(head), ...history, Buffer.from(']}')]);
}

export function checkSize(chars: number, calls: number): void {
  if (chars > MAX_REPLY_CHARS || calls > MAX_CALLS) throw tooLarge();
}

export const unfinished = (said: string): Fault =>
  new Fault('transient', 'ended its reply before it was finished', { said, fix: 'Check on the server.' });

export const outOfContext = (): Fault => new Fault('overflow', 'ran out of context while it replied');

export const withheld = (said: string): Fault =>
  new Fault('rejected', 'withheld the reply', { said, fix: 'Reword the task, or use another model.' });

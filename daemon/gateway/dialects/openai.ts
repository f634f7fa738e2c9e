// What OpenAI's two APIs, Chat Completions and Responses, have in common.
import { createHash } from 'node:crypto';
import { countAt, isObject, textOf } from '../../../shared/domain/json.ts';
import type { Model } from '../../config/models.ts';
import type { Provider } from '../../config/providers.ts';
import type { CompletionRequest } from '../contract.ts';
import { reportedCost } from './decode.ts';
import type { Quirk } from './dialect.ts';
import { type EncodeOptions, TYPED_SCHEMAS } from './encode.ts';

const CACHE_KEY_HOSTS = /^api\.(openai\.com|mistral\.ai)$|\.openai\.azure\.com$/;
const CACHE_KEY_MODELS = /^(openai\/)?(gpt-\d|o\d|chatgpt|codex)/;

/** How servers say that they do not accept a field. */
export const UNSUPPORTED_FIELD =
  /unsupported|not (supported|permitted|allowed)|extra_forbidden|unknown (name|field|param)|unrecognized/i;

export const OPENAI_QUIRKS = {
  noCacheKey: { patterns: [/prompt_?cache_?key/i], applies: ({ model }) => wantsCacheKey(model) },
  typedSchemas: TYPED_SCHEMAS,
  noToolChoice: { patterns: [/tool.?choice/i], applies: (request) => Boolean(toolChoiceOf(request)) },
} satisfies Record<string, Quirk>;

export function openAiHeaders({ apiVersion, host }: Provider, key: string | undefined): Record<string, string> {
  if (!key) return {};
  // Azure wants its keys in `api-key`, but accepts a login token (a JWT) only as a bearer token.
  const isAzureKey = (apiVersion || host.endsWith('.azure.com')) && !key.startsWith('eyJ');
  return { authorization: `Bearer ${key}`, ...(isAzureKey && { 'api-key': key }) };
}

export const openAiFields = (request: CompletionRequest, options: EncodeOptions<keyof typeof OPENAI_QUIRKS>) => ({
  prompt_cache_key: options.noCacheKey ? undefined : cacheKeyOf(request),
  tool_choice: options.noToolChoice ? undefined : toolChoiceOf(request),
});

export const isClaude = ({ id }: Model): boolean => /claude/i.test(id);

const wantsCacheKey = ({ id, provider }: Model): boolean =>
  CACHE_KEY_HOSTS.test(provider.host) || CACHE_KEY_MODELS.test(id);

/** Providers route by this key. It hashes the first messages, so a fork or a summary reuses its parent's cache. */
function cacheKeyOf({ model, messages }: CompletionRequest): string | undefined {
  if (!wantsCacheKey(model)) return undefined;
  const hash = createHash('sha256');
  for (const { content } of messages.slice(0, 2)) hash.update(content);
  return hash.digest('hex').slice(0, 32);
}

/** Claude drops its cache when `tool_choice` changes, and a text-only request lists tools just to keep the cache. */
const toolChoiceOf = ({ textOnly, tools, model }: CompletionRequest): 'none' | undefined =>
  textOnly && tools.length && !isClaude(model) ? 'none' : undefined;

/** Some servers send a call's arguments as an object instead of as JSON text. */
export const argumentsText = (given: unknown): string => (isObject(given) ? JSON.stringify(given) : textOf(given));

/** For each token count, the paths at which servers report it. They are synonyms, so the first one found is used. */
type UsageFields = Record<'input' | 'output' | 'cached' | 'cacheWrites', string[]>;

export function readUsage(reported: unknown, model: Model, fields: UsageFields) {
  const input = countAt(reported, fields.input);
  const output = countAt(reported, fields.output);
  const total = countAt(reported, ['total_tokens']);
  const usage = {
    input,
    // Gemini and xAI count reasoning in the total, but not in the output.
    output: input && total && total - input > (output ?? 0) ? total - input : output,
    cached: countAt(reported, fields.cached),
    cacheWrites: countAt(reported, fields.cacheWrites),
    cost: reportedCost(reported),
  };
  // Some servers, such as llama.cpp, report a reply that they cut off as complete. Only the count shows it.
  return { usage, reachedLimit: (output ?? 0) >= (model.maxOutputTokens ?? Infinity) };
}

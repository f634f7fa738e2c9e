// What some providers must be told before they keep a prompt's prefix.
import { createHash } from 'node:crypto';
import type { Model } from '../config/models.ts';
import type { CompletionRequest } from './contract.ts';
import { isClaude, type Quirk } from './wire-api.ts';

export const BREAKPOINT = { cache_control: { type: 'ephemeral' } } as const;

const KEYED_HOSTS = /^api\.(openai\.com|mistral\.ai)$|\.openai\.azure\.com$/;
const KEYED_MODELS = /^(openai\/)?(gpt-\d|o\d|chatgpt|codex)/;

const wantsKey = ({ id, provider }: Model): boolean => KEYED_HOSTS.test(provider.host) || KEYED_MODELS.test(id);

export const wantsBreakpoints = (model: Model): boolean =>
  isClaude(model) || (model.provider.host === 'openrouter.ai' && model.id.startsWith('qwen/'));

/** Requests with one key go to one machine. It comes from the opening, so a fork or a summary has its parent's. */
export function cacheKeyOf({ model, messages }: CompletionRequest): string | undefined {
  if (!wantsKey(model)) return undefined;
  const hash = createHash('sha256');
  for (const { content } of messages.slice(0, 2)) hash.update(content);
  return hash.digest('hex').slice(0, 32);
}

export const NO_CACHE_KEY: Quirk = { signs: [/prompt_?cache_?key/i], applies: ({ model }) => wantsKey(model) };

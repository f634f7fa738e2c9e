import { at, countAt, listOf } from '../../shared/domain/json.ts';
import type { Provider } from '../config/providers.ts';
import { accessTo } from './http/access.ts';
import type { Client } from './http/client.ts';

/** Model ids, each with its context window if the server tells it. */
export type Listing = Map<string, number | undefined>;

const IDLE_TIMEOUT_MS = 5000;

/** What the server is running with comes before what the model could do. */
const WINDOW_FIELDS = [
  'meta.n_ctx',
  'max_model_len',
  'loaded_context_length',
  'max_input_tokens',
  'context_length',
  'context_window',
  'max_context_length',
];

export async function listModels(client: Client, provider: Provider, signal: AbortSignal): Promise<Listing> {
  const listing: Listing = new Map();
  // Anthropic's list comes in pages of 20 otherwise.
  const path = provider.api === 'messages' ? '/models?limit=1000' : '/models';
  const call = { path, access: accessTo(provider, await provider.apiKey()) };
  await client.send({ ...call, idleTimeoutMs: IDLE_TIMEOUT_MS, signal }, (document) => {
    for (const entry of listOf(at(document, 'data') ?? document)) {
      const id = at(entry, 'id');
      if (typeof id === 'string') listing.set(id, countAt(entry, WINDOW_FIELDS));
    }
  });
  return listing;
}

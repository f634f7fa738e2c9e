import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import undici from 'undici';
import { AgentdError, errnoOf, messageOf } from '../../../../shared/domain/errors.ts';
import { oneLine } from '../../../../shared/domain/truncate.ts';
import { checkKey, keyFromCommand } from '../../../config/keys.ts';
import { proxyFor } from '../../../config/providers.ts';
import type { RunContext } from '../../../runtime/run-context.ts';
import { BACKENDS, type Hit } from './backends.ts';

const TIMEOUT_SECONDS = 30;
const MAX_REPLY_BYTES = 4 * 1024 * 1024;
/** Free plans allow one search a second, which a few explorers exceed. */
const RATE_LIMIT_WAIT_MS = 1100;
const ADDRESS_FIX = 'check search.base_url in config.toml';

/** In the daemon, so that the key reaches no worker. */
export async function searchWeb(
  run: Pick<RunContext, 'config' | 'env'>,
  query: string,
  limit: number,
  stopped: AbortSignal,
): Promise<Hit[]> {
  const { search } = run.config;
  if (!search) throw new AgentdError('config', 'No search back end is configured.');
  const backend = BACKENDS[search.backend];
  const failure = (cause: string) => new AgentdError('unavailable', `The search at ${search.baseUrl} ${cause}.`);
  const key = await keyOf(run, search);
  const url = `${search.baseUrl}${backend.path}?${new URLSearchParams(backend.parameters(query, limit)).toString()}`;
  const dispatcher = new undici.EnvHttpProxyAgent({
    httpProxy: '',
    httpsProxy: '',
    ...proxyFor(search.baseUrl, run.env)(),
    maxResponseSize: MAX_REPLY_BYTES,
  });
  const timeout = AbortSignal.timeout(TIMEOUT_SECONDS * 1000);
  const signal = AbortSignal.any([stopped, timeout]);
  try {
    for (;;) {
      const headers = { accept: 'application/json', ...(key && backend.keyHeader(key)) };
      const { statusCode, body } = await undici.request(url, { dispatcher, signal, headers });
      if (statusCode === 200) {
        const reply = await body.json().catch(() => null);
        const { data: hits } = backend.hits.safeParse(reply);
        if (!hits) throw failure(`did not answer as ${search.backend} does: ${ADDRESS_FIX}`);
        const outage = hits.length === 0 && backend.outage?.safeParse(reply).data;
        if (outage) throw failure(`found nothing, and these engines failed: ${oneLine(outage, 300)}`);
        return hits.filter((hit) => hit.url).slice(0, limit);
      }
      await body.dump();
      const fix = [401, 403, 422].includes(statusCode)
        ? `: ${backend.refusalFix}`
        : statusCode < 429
          ? `: ${ADDRESS_FIX}`
          : '';
      if (statusCode !== 429) throw failure(`answered with HTTP ${statusCode}${fix}`);
      await sleep(RATE_LIMIT_WAIT_MS * (1 + Math.random()), null, { signal });
    }
  } catch (error) {
    if (timeout.aborted) throw failure(`was silent or rate-limited for ${TIMEOUT_SECONDS} seconds`);
    throw error instanceof AgentdError ? error : failure(`cannot be reached (${errnoOf(error) ?? messageOf(error)})`);
  } finally {
    void dispatcher.destroy();
  }
}

async function keyOf(
  { config, env }: Pick<RunContext, 'config' | 'env'>,
  search: NonNullable<RunContext['config']['search']>,
): Promise<string | undefined> {
  const { apiKeyEnv, apiKeyCommand: line } = search;
  if (line) return keyFromCommand(search, { line, env, cwd: dirname(config.file), setting: 'search.api_key_command' });
  if (apiKeyEnv && !env[apiKeyEnv])
    throw new AgentdError('config', 'The variable that search.api_key_env names is not set.');
  return apiKeyEnv && checkKey(env[apiKeyEnv], 'search.api_key_env');
}

import { dirname } from 'node:path';
import { AgentdError } from '../../shared/domain/errors.ts';
import { checkKey, keyFromCommand } from './keys.ts';
import type { Config, ProviderSettings } from './schema.ts';
import { BASE_URL_FORM, parseBaseUrl } from './values.ts';

/** A server and the way in. Secrets sit behind functions, so that logging this object shows none. */
export interface Provider {
  baseUrl: string;
  api: ProviderSettings['api'];
  pacing: Pacing;
  /** Where a person changes the address and the key, for error messages. */
  urlSetting: string;
  keySetting: string;
  /** Undefined for a server that needs none. Given a key that was `refused`, a key command is run again. */
  apiKey(refused?: string): Promise<string | undefined>;
  proxy(): ProxySettings | undefined;
}

export interface Pacing {
  mode: ProviderSettings['pacing'];
  requestsPerMinute?: number;
  tokensPerMinute?: number;
}

export interface ProxySettings {
  httpsProxy: string;
  noProxy: string;
}

type Environment = Record<string, string>;

const OPENAI_URL = 'https://api.openai.com/v1';

export function providerFromVariables(env: Environment): Provider {
  const baseUrl = parseBaseUrl(env.OPENAI_BASE_URL || OPENAI_URL);
  if (!baseUrl) throw new AgentdError('config', `OPENAI_BASE_URL must be ${BASE_URL_FORM}.`);
  const key = checkKey(env.OPENAI_API_KEY, 'OPENAI_API_KEY');
  return {
    baseUrl,
    api: 'chat',
    pacing: { mode: 'adaptive' },
    urlSetting: 'OPENAI_BASE_URL',
    keySetting: 'OPENAI_API_KEY',
    apiKey: async () => key,
    proxy: proxyFor(baseUrl, env),
  };
}

export function configuredProvider(config: Config, env: Environment, name: string): Provider {
  // Loading has checked that every model's provider exists.
  const settings = config.providers.get(name) as ProviderSettings;
  const { baseUrl, api, apiKeyEnv, apiKeyCommand, pacing, requestsPerMinute, tokensPerMinute } = settings;
  const setting = (key: string) => `providers.${name}.${key} in ${config.file}`;
  const keySetting = setting(apiKeyCommand ? 'api_key_command' : 'api_key_env');

  const key = apiKeyEnv && checkKey(env[apiKeyEnv], apiKeyEnv);
  if (apiKeyEnv && !key) {
    // Some keys have the form of a variable's name, and one pasted here must not be shown.
    const variable = apiKeyEnv === apiKeyEnv.toUpperCase() ? apiKeyEnv : 'The variable';
    throw new AgentdError('config', `${variable} is not set. Export the key in it, or change ${keySetting}.`);
  }
  const command = apiKeyCommand && { line: apiKeyCommand, env, cwd: dirname(config.file), setting: keySetting };
  return {
    baseUrl,
    api,
    pacing: { mode: pacing, requestsPerMinute, tokensPerMinute },
    urlSetting: setting('base_url'),
    keySetting: apiKeyEnv ?? keySetting,
    apiKey: async (refused) => (command ? keyFromCommand(settings, command, refused) : key),
    proxy: proxyFor(baseUrl, env),
  };
}

/** Only for https: a plain http server is a local one, which a proxy could not reach. */
export function proxyFor(baseUrl: string, env: Environment): Provider['proxy'] {
  const address = env.https_proxy || env.HTTPS_PROXY;
  if (!address || !baseUrl.startsWith('https:')) return () => undefined;
  const httpsProxy = address.includes('://') ? address : `http://${address}`;
  return () => ({ httpsProxy, noProxy: env.no_proxy || env.NO_PROXY || '' });
}

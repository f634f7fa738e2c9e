import { dirname } from 'node:path';
import { AgentdError } from '../../shared/domain/errors.ts';
import { proxyIn } from '../../shared/node/proxy.ts';
import { checkKey, keyFromCommand } from './keys.ts';
import type { Config, ProviderSettings } from './schema.ts';
import { ENDPOINT_FORM, parseEndpoint } from './values.ts';

/** A model server and its credentials. Secrets sit behind functions, so that logging this object shows none. */
export interface Provider {
  baseUrl: string;
  host: string;
  /** Azure's, for the query. */
  apiVersion?: string;
  api: NonNullable<ProviderSettings['api']>;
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

const ANTHROPIC_HOST = 'api.anthropic.com';

/** Each key goes only to the address in the variable of the same family. */
const FAMILIES = {
  OPENAI: { url: 'https://api.openai.com/v1', api: undefined },
  ANTHROPIC: { url: `https://${ANTHROPIC_HOST}`, api: 'messages' },
} as const;

export const KEY_VARIABLES = Object.keys(FAMILIES).map((family) => `${family}_API_KEY`);

/** OPENAI_BASE_URL serves every model. Otherwise, where both families are set, the model's name decides. */
export function familyFor(env: Environment, modelId: string): keyof typeof FAMILIES | undefined {
  if (env.OPENAI_BASE_URL) return 'OPENAI';
  const hasAnthropic = env.ANTHROPIC_BASE_URL || env.ANTHROPIC_API_KEY;
  if (hasAnthropic && (!env.OPENAI_API_KEY || /claude/i.test(modelId))) return 'ANTHROPIC';
  return env.OPENAI_API_KEY ? 'OPENAI' : undefined;
}

export function providerFromVariables(env: Environment, family: keyof typeof FAMILIES): Provider {
  const [urlSetting, keySetting] = [`${family}_BASE_URL`, `${family}_API_KEY`];
  const endpoint = parseEndpoint(env[urlSetting] || FAMILIES[family].url);
  if (!endpoint) throw new AgentdError('config', `${urlSetting} must be ${ENDPOINT_FORM}.`);
  const key = checkKey(env[keySetting], keySetting);
  return {
    ...routeTo(endpoint, FAMILIES[family].api, env),
    pacing: { mode: 'adaptive' },
    urlSetting,
    keySetting,
    apiKey: async () => key,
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
    ...routeTo(baseUrl, api, env),
    pacing: { mode: pacing, requestsPerMinute, tokensPerMinute },
    urlSetting: setting('base_url'),
    keySetting: apiKeyEnv ?? keySetting,
    apiKey: async (refused) => (command ? keyFromCommand(settings, command, refused) : key),
  };
}

function routeTo({ url, apiVersion }: ProviderSettings['baseUrl'], given: ProviderSettings['api'], env: Environment) {
  const { host } = new URL(url);
  const api = given ?? (host === ANTHROPIC_HOST ? 'messages' : 'chat');
  // Addresses for the Messages API are commonly given without their version.
  const baseUrl = api === 'messages' && !/\/v\d+$/.test(url) ? `${url}/v1` : url;
  return { baseUrl, host, apiVersion, api, proxy: proxyFor(baseUrl, env) };
}

export const proxySettingsIn = (env: Environment): ProxySettings => ({
  httpsProxy: proxyIn(env, 'https'),
  noProxy: env.no_proxy || env.NO_PROXY || '',
});

/** Only for https: a plain http server is a local one, which a proxy could not reach. */
export function proxyFor(baseUrl: string, env: Environment): Provider['proxy'] {
  const settings = proxySettingsIn(env);
  return () => (settings.httpsProxy && baseUrl.startsWith('https:') ? settings : undefined);
}

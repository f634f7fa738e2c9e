import { AgentdError } from '../../shared/domain/errors.ts';
import { type KnownModel, lookUp } from './catalogue.ts';
import { configuredProvider, familyFor, KEY_VARIABLES, type Provider, providerFromVariables } from './providers.ts';
import type { Config, ModelSettings } from './schema.ts';

export interface Model extends Omit<ModelSettings, 'provider' | 'model'> {
  /** The alias, or the name as typed. Records store this one. */
  name: string;
  /** What the server calls it. */
  id: string;
  provider: Provider;
  vision: boolean;
  /** What the catalogue says. Settings, and what the server tells, come first. */
  known?: KnownModel;
}

type Environment = Record<string, string>;

/** Shorter values are placeholders such as `ollama`, which other variables may hold by chance. */
const SHORTEST_SECRET = 12;

/** The model of that name, or the default one. */
export function resolveModel(config: Config, env: Environment, wanted: string | undefined): Model {
  const aliases = modelChoices(config);
  const name = wanted || config.defaultModel || (aliases.length === 1 ? aliases[0] : undefined);
  if (!name) throw new AgentdError('config', aliases.length ? noDefault(config) : noModel(config, 'No model is set.'));

  const settings = config.models.get(name);
  const fromVariables = name === config.defaultModel && familyFor(env, name);
  if (!settings && aliases.length && !fromVariables)
    throw new AgentdError('unknown', `There is no model "${name}". The models are: ${aliases.join(', ')}.`);

  const { provider: providerName, model: id = name, vision, ...rest } = settings ?? {};
  const family = familyFor(env, id);
  const provider = providerName
    ? configuredProvider(config, env, providerName)
    : family && providerFromVariables(env, family);
  if (!provider) throw new AgentdError('config', noModel(config, `No server is set for the model "${name}".`));
  const known = lookUp(id, provider.host);
  return { ...rest, name, id, provider, known, vision: vision ?? known?.vision ?? false };
}

/** For a model that need not have a server, such as one that an agent file names. */
export function hasVision({ models }: Config, name: string): boolean {
  const { vision, model = name } = models.get(name) ?? {};
  return vision ?? lookUp(model, '')?.vision ?? false;
}

/** What a server reports of a request's cost does not count, since that is not known before the money is spent. */
export const isPriced = ({ prices, known }: Model): boolean => Boolean(prices ?? known?.tiers.length);

export const isFree = ({ prices }: Model): boolean => Boolean(prices && !Object.values(prices).some(Boolean));

export const noPrice = ({ file }: Config, { name }: Model, limit: string): string =>
  `No price is known for the model "${name}", so it cannot run under ${limit}. ` +
  `In ${file}, give its prices for a million tokens under [models.${JSON.stringify(name)}], ` +
  'as in: prices = { input = 3, output = 15 }. If it is free, write 0 for both.';

export const hasModels = ({ defaultModel, models }: Config): boolean => Boolean(defaultModel) || models.size > 0;

export const modelChoices = (config: Config): string[] => [...config.models.keys()];

/** The environment for the user's hooks and MCP servers: no model key, under its own name or another. */
export function withoutKeys(config: Config, env: Environment): Environment {
  const configured = [...config.providers.values(), config.search].flatMap((keyed) => keyed?.apiKeyEnv ?? []);
  return withoutSecrets(env, configured);
}

/** Leaves out the usual keys and those in `otherNames`, and any other variable that holds a copy of one. */
export function withoutSecrets(env: Environment, otherNames: string[]): Environment {
  const names = [...KEY_VARIABLES, 'AGENTD_CLUSTER_TOKEN', ...otherNames];
  const secrets = names.map((name) => env[name]?.trim() ?? '').filter((key) => key.length >= SHORTEST_SECRET);
  const isKey = (name: string, value: string) => names.includes(name) || secrets.includes(value.trim());
  return Object.fromEntries(Object.entries(env).filter(([name, value]) => !isKey(name, value)));
}

const noDefault = (config: Config): string =>
  `No default model is set. Pass --model, or set AGENTD_MODEL or default_model in ${config.file}, to one of: ${modelChoices(config).join(', ')}.`;

const noModel = (
  config: Config,
  cause: string,
): string => `${cause} Run "agentd init" to find one. Or point agentd at an OpenAI-compatible server:
  export OPENAI_BASE_URL=https://api.deepseek.com/v1
  export OPENAI_API_KEY=...    # a local server needs none
  export AGENTD_MODEL=...      # the server's name for the model
For Claude, ANTHROPIC_API_KEY and AGENTD_MODEL are enough.
Or describe your models in ${config.file}.
To see agentd work with no model, run: agentd demo`;

import { readFile } from 'node:fs/promises';
import type * as z from 'zod';
import { AgentdError, errnoOf, messageOf } from '../../shared/domain/errors.ts';
import { configPath } from '../../shared/node/home.ts';
import { claudeFolderOf } from './paths.ts';
import { loadSavedRules } from './saved-rules.ts';
import { type Config, configSchema } from './schema.ts';

/** The settings for one run: the home's file, with the client's variables over it. */
export const loadConfig = async (home: string, env: Record<string, string>): Promise<Config> =>
  configOf(home, env, await readConfigText(configPath(home)));

/** The same, if the file held `text`. */
export async function configOf(home: string, env: Record<string, string>, text: string): Promise<Config> {
  const file = configPath(home);
  const parsed = configSchema.safeParse(text ? await parseToml(file, text) : {});
  const mistakes = parsed.success ? findBrokenReferences(parsed.data) : parsed.error.issues.map(describeIssue);
  if (!parsed.success || mistakes.length)
    throw new AgentdError('config', mistakes.map((mistake) => `${file}: ${mistake}.`).join('\n'));

  const { defaultModel, limits } = parsed.data;
  return {
    ...parsed.data,
    file,
    claudeFolder: env.HOME && claudeFolderOf(env.HOME, env),
    defaultModel: env.AGENTD_MODEL?.trim() || defaultModel,
    savedRules: await loadSavedRules(home),
    limits: {
      ...limits,
      subagentTimeoutMs: positiveVariable(env, 'AGENTD_SUBAGENT_TIMEOUT_MS') ?? limits.subagentTimeoutMs,
      swarmTimeoutMs: positiveVariable(env, 'AGENTD_SWARM_TIMEOUT_MS') ?? limits.swarmTimeoutMs,
      swarmMaxConcurrency: positiveVariable(env, 'AGENTD_SWARM_MAX_CONCURRENCY') ?? limits.swarmMaxConcurrency,
    },
  };
}

export async function readConfigText(file: string): Promise<string> {
  try {
    return new TextDecoder().decode(await readFile(file));
  } catch (error) {
    if (errnoOf(error) === 'ENOENT') return '';
    throw new AgentdError('config', `${file} cannot be read (${errnoOf(error)}). Make it a file that you can read.`);
  }
}

export async function parseToml(file: string, source: string): Promise<unknown> {
  const { parse, TomlError } = await import('smol-toml');
  try {
    // A shell would take the CR in a command of several lines for part of a word.
    return parse(source.replaceAll('\r\n', '\n'));
  } catch (error) {
    // The rest of the message quotes the file, where someone may have pasted a key.
    const [cause] = messageOf(error).split('\n');
    const place = error instanceof TomlError ? `, line ${error.line}, column ${error.column}` : '';
    throw new AgentdError('config', `${file}${place}: ${cause}. Write key = "value", and save the file as UTF-8.`);
  }
}

export function describeIssue(issue: z.core.$ZodIssue): string {
  if (issue.code !== 'unrecognized_keys') return `${issue.path.join('.')} must be ${issue.message}`;
  const keys = issue.keys.map((key) => [...issue.path, key].join('.'));
  // TOML reads [models.kimi-k2.6] as a table named 6 inside another.
  const hint = issue.keys.some((key) => /^\d/.test(key)) ? '. A name with a dot needs quotes: [models."k2.6"]' : '';
  return `unknown key ${keys.join(', ')}. The keys there are ${issue.message}${hint}`;
}

function findBrokenReferences({ providers, models, defaultModel, subagentModel }: Omit<Config, 'file'>): string[] {
  const check = (key: string, name: string | undefined, kind: string, known: Map<string, unknown>) =>
    name === undefined || known.has(name)
      ? []
      : [
          `${key} is "${name}", but there is no [${kind}.${name}]. Add it, or use one of: ${[...known.keys()].join(', ') || '(none yet)'}`,
        ];
  // Without aliases, these two names go to the server as typed.
  const defaults = models.size ? Object.entries({ default_model: defaultModel, subagent_model: subagentModel }) : [];
  return [
    ...[...models].flatMap(([alias, { provider }]) =>
      check(`models.${alias}.provider`, provider, 'providers', providers),
    ),
    ...defaults.flatMap(([key, name]) => check(key, name, 'models', models)),
  ];
}

function positiveVariable(env: Record<string, string>, name: string): number | undefined {
  if (!env[name]) return undefined;
  const value = Number(env[name]);
  if (Number.isSafeInteger(value) && value > 0) return value;
  throw new AgentdError('config', `${name} must be a whole number, 1 or more.`);
}

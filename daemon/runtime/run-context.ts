import { stat } from 'node:fs/promises';
import { isAbsolute } from 'node:path';
import type { AgentType } from '../../shared/domain/agent-type.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import type { TurnOptions } from '../../shared/domain/events.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { Caller, RunOptions } from '../../shared/protocol/api.ts';
import type { Client } from '../api/client.ts';
import { type LoadedTypes, loadTypes } from '../config/agent-types/load.ts';
import { withMirror } from '../config/agent-types/options.ts';
import { clusterSettingsOf } from '../config/cluster.ts';
import { loadConfig } from '../config/load.ts';
import { resolveModel, withoutKeys } from '../config/models.ts';
import type { Config } from '../config/schema.ts';
import { pluginAgentFolders, sourcesOf } from '../config/sources.ts';
import { loadHooks, loadSkills } from '../features/load.ts';
import { checkRules } from '../policy/check-rules.ts';
import type { Services, Setting } from './services.ts';

/** Reads the configuration and the types afresh, so that a change applies to the next run. */
export async function settingOf(
  services: Services,
  { env }: Caller,
  asked: RunOptions,
  before: Pick<TurnOptions, 'cwd' | 'agentFiles'>,
  client?: Client,
): Promise<Setting> {
  const cwd = asked.cwd ?? before.cwd;
  const [config, folder] = await Promise.all([loadConfig(services.home, env), stat(cwd).catch(() => undefined)]);
  if (!isAbsolute(cwd) || !folder?.isDirectory()) {
    throw new AgentdError('usage', `The working folder ${cwd} does not exist. Name another with --cwd.`);
  }
  const { allow, ask, deny } = config.permissions;
  checkRules([...allow, ...ask, ...deny], services.tools, ` in ${config.file}`);
  checkRules([...(asked.allow ?? []), ...(asked.deny ?? [])], services.tools);
  const notes = await services.configure(config);
  const { types, problems } = await typesFor(services, { cwd, env }, config, asked.agentFiles ?? before.agentFiles);
  // A file that an agent was started with may be gone by now, which must not keep it from being resumed.
  const fault = problems.find((problem) => asked.agentFiles?.some((path) => problem.startsWith(`${path}:`)));
  if (fault) throw new AgentdError('usage', fault);
  const sources = await sourcesOf(services.home, cwd);
  const [hooks, skills] = await Promise.all([
    loadHooks(config, sources),
    loadSkills({ cwd, home: services.home, userHome: env.HOME }, sources.plugins),
  ]);
  return {
    config,
    env,
    commandEnv: withoutKeys(config, env),
    notes,
    sources,
    hooks,
    skills,
    types,
    typeProblems: problems,
    programTools: client?.loan.tools ?? [],
  };
}

export const typesFor = async (
  { home, tools }: Services,
  { cwd, env }: Caller,
  config: Config,
  agentFiles: string[] | undefined,
): Promise<LoadedTypes> =>
  loadTypes(
    { cwd, home, userHome: env.HOME, agentFiles, pluginFolders: await pluginAgentFolders(home) },
    config,
    tools,
  );

export function typeNamed({ types, typeProblems }: Setting, name: string): AgentType {
  const type = types.get(name) ?? [...types.values()].find((other) => other.name.toLowerCase() === name.toLowerCase());
  if (type) return type;
  const problem = typeProblems.find((text) => text.includes(`/${name}.`) || text.includes(`/${name}/agent.`));
  if (problem) throw new AgentdError('config', `The agent type "${name}" cannot be loaded. ${problem}`);
  const choices = oneLine([...types.keys()].join(', '), 600);
  throw new AgentdError(
    'unknown',
    `There is no agent type "${name}". Choose from: ${choices}. \`agentd types\` describes them.`,
  );
}

/** What was asked for, over what the agent had before, over the defaults. */
export function turnOptions(
  { config, env }: Setting,
  { type, detached, swarmMode, plan, ...asked }: RunOptions,
  before: Partial<TurnOptions> & { cwd: string },
): TurnOptions {
  const options = { mode: config.permissions.mode, isolation: 'process' as const, ...before, ...asked };
  if (options.isolation === 'remote') clusterSettingsOf(config, env);
  return { ...withMirror(options), model: resolveModel(config, env, options.model).name };
}

import { stat } from 'node:fs/promises';
import { isAbsolute } from 'node:path';
import type { AgentType } from '../../shared/domain/agent-type.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import type { TurnOptions } from '../../shared/domain/events.ts';
import type { ToolResult } from '../../shared/domain/message.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { resolved, userHomeIn } from '../../shared/node/paths.ts';
import type { Caller, RunOptions } from '../../shared/protocol/api.ts';
import type { Declaration } from '../../shared/protocol/client-tools.ts';
import type { ToolDefinition } from '../../shared/tools/definition.ts';
import { formatProblem, type Problem } from '../config/agent-types/folders.ts';
import { type Externals, loginsOf } from '../config/external/load.ts';
import { loadConfig } from '../config/load.ts';
import { withoutKeys } from '../config/models.ts';
import { untrustedOverrides } from '../config/own-hooks.ts';
import { keyPathsIn } from '../config/paths.ts';
import type { Config } from '../config/schema.ts';
import type { Skills } from '../config/skills/find.ts';
import { type Hooks, loadHooks, loadSkills, type Sources, sourcesOf, typesAt } from '../config/sources.ts';
import { Secrets } from '../machine/secrets/secrets.ts';
import { checkRules } from '../policy/rules.ts';

/** What a client brought, and the settings as they were then. The whole tree that it starts shares this. It holds keys, so it is never stored. */
export interface RunContext {
  config: Config;
  env: Record<string, string>;
  /** `env` less the model keys, for the programs that the user set up. Agents' commands get `secrets.commandEnv`. */
  commandEnv: Record<string, string>;
  secrets: Secrets;
  /** The user's home and the paths of their keys, with links resolved. */
  userHome: string;
  keyPaths: string[];
  sources: Sources;
  hooks: Hooks;
  skills: Skills;
  types: ReadonlyMap<string, AgentType>;
  externals: Externals;
  /** The agent files that could not be loaded. */
  brokenTypes: Problem[];
  /** What the user should hear of settings that do not work. */
  notes: string[];
  clientTools?: ClientTools;
}

/** The tools that the client runs itself. */
export interface ClientTools {
  declarations: Declaration[];
  gone: AbortSignal;
  call(
    request: { agentId: string; name: string; args: Record<string, unknown> },
    signal: AbortSignal,
  ): Promise<ToolResult>;
}

interface Daemon {
  home: string;
  tools: readonly ToolDefinition[];
  configure(config: Config): Promise<string[]>;
}

/** Reads the configuration and the types afresh, so that a change applies to the next run. */
export async function loadRunContext(
  daemon: Daemon,
  { env }: Caller,
  asked: RunOptions,
  before: Pick<TurnOptions, 'cwd' | 'agentFiles'>,
): Promise<RunContext> {
  const { home, tools } = daemon;
  const cwd = asked.cwd ?? before.cwd;
  const [config, folder] = await Promise.all([loadConfig(home, env), stat(cwd).catch(() => undefined)]);
  if (!isAbsolute(cwd) || !folder?.isDirectory()) {
    throw new AgentdError('usage', `The working folder ${cwd} does not exist. Name another with --cwd.`);
  }
  const { allow, ask, deny } = config.permissions;
  checkRules([...allow, ...ask, ...deny], tools, ` in ${config.file}`);
  checkRules([...(asked.allow ?? []), ...(asked.deny ?? [])], tools);
  const notes = await daemon.configure(config);
  const search = { cwd, home, userHome: env.HOME };
  const typesWithout = (without: string[]) =>
    typesAt({ cwd, home, env, agentFiles: asked.agentFiles ?? before.agentFiles, without }, config, tools);
  const [sources, all] = await Promise.all([sourcesOf(home, cwd, env.HOME), typesWithout([])]);
  const overrides = untrustedOverrides(sources, all.types);
  const { types, broken, externals } = overrides.length > 0 ? await typesWithout(overrides) : all;
  // A file that an agent was started with may be gone by now, which must not keep it from being resumed.
  const fault = broken.find(({ path }) => asked.agentFiles?.includes(path));
  if (fault) throw new AgentdError('usage', formatProblem(fault));
  const [hooks, skills] = await Promise.all([loadHooks(config, sources), loadSkills(search, sources.plugins)]);
  const userHome = userHomeIn(env);
  const commandEnv = withoutKeys(config, env);
  return {
    config,
    env,
    commandEnv,
    secrets: new Secrets(env, commandEnv, userHome),
    userHome,
    keyPaths: [...keyPathsIn(userHome, env), ...loginsOf(externals)].map(resolved),
    notes: [
      ...notes,
      ...overrides.map((path) => `${path} is left out: it declares hooks, and is not trusted. See \`agentd trust\`.`),
    ],
    sources,
    hooks,
    skills,
    types,
    externals,
    brokenTypes: broken,
  };
}

export function typeNamed({ types, brokenTypes, externals }: RunContext, name: string): AgentType {
  const type = types.get(name) ?? [...types.values()].find((other) => other.name.toLowerCase() === name.toLowerCase());
  if (type) return type;
  const problem = brokenTypes.find(({ path }) => path.includes(`/${name}.`) || path.includes(`/${name}/agent.`));
  if (problem) throw new AgentdError('config', `The agent type "${name}" cannot be loaded. ${formatProblem(problem)}`);
  const { fault } = externals.get(name.toLowerCase()) ?? {};
  if (fault) throw new AgentdError('config', `${name} cannot run. ${fault}`);
  const choices = oneLine([...types.keys()].join(', '), 600);
  throw new AgentdError(
    'unknown',
    `There is no agent type "${name}". Choose from: ${choices}. \`agentd types\` describes them.`,
  );
}

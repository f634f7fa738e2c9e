import { readdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { AgentdError, messageOf } from '../../shared/domain/errors.ts';
import { pluginsPath } from '../../shared/node/home.ts';
import type { ProjectTrust } from '../../shared/protocol/api.ts';
import type { ToolDefinition } from '../../shared/tools/definition.ts';
import type { Search } from './agent-types/discover.ts';
import { type LoadedTypes, loadTypes } from './agent-types/load.ts';
import { hooksInToml } from './hook-files.ts';
import type { Hook } from './hooks.ts';
import { pluginHooks } from './plugin-files.ts';
import type { Config } from './schema.ts';
import type { Skills } from './skills/find.ts';
import { skillLocations } from './skills/locations.ts';
import { projectTrust } from './trust.ts';

/** Where a run's hooks, servers, skills and agents may come from, besides `config.toml`. */
export interface Sources {
  /** The folder of each installed plugin. */
  plugins: string[];
  /** Its files count only while it is trusted. */
  project: ProjectTrust;
  userHome: string | undefined;
  /** By the name that the model sees, what Claude Code calls an MCP tool. It fills as the run's servers are listed. */
  toolAliases: Map<string, string>;
}

export async function pluginsOf(home: string): Promise<string[]> {
  const names = await readdir(pluginsPath(home)).catch(() => []);
  return names
    .filter((name) => !name.startsWith('.'))
    .map((name) => pluginsPath(home, name))
    .toSorted();
}

export const withPluginRoot = (text: string, plugin: string): string =>
  text.replace(/\$\{(?:CLAUDE|AGENTD)_PLUGIN_ROOT\}/g, () => plugin);

export async function sourcesOf(home: string, cwd: string, userHome?: string): Promise<Sources> {
  const [plugins, project] = await Promise.all([pluginsOf(home), projectTrust(home, cwd)]);
  return { plugins, project, userHome, toolAliases: new Map() };
}

export interface Hooks {
  list: Hook[];
  /** From Claude Code's settings. */
  rules: { deny: string[]; ask: string[] };
  /** What each run says of guards that are not in force. */
  notes: string[];
  /** What else is left out. */
  warnings: string[];
  /** For the user, if the project's own were left out. */
  untrusted?: string;
}

/** A file that cannot be read stops the run, since it may hold a guard. */
export async function loadHooks(config: Config, { plugins, project }: Sources): Promise<Hooks> {
  const file = project.files.find(({ path }) => path.endsWith('hooks.toml'));
  const isTrusted = project.state === 'trusted';
  const list = [
    ...config.hooks.map((hook) => ({ ...hook, source: config.file })),
    ...(file && isTrusted ? await hooksInToml(file.path, file.content) : []),
    ...(await Promise.all(plugins.map(hooksOfInstalled))).flat(),
  ];
  if (!file || isTrusted) return { list, rules: { deny: [], ask: [] }, notes: [], warnings: [] };
  const why = project.state === 'changed' ? 'has changed since you trusted it' : 'is not trusted';
  const untrusted = `The hooks in ${file.path} did not run: the project ${why}. See \`agentd trust\`.`;
  return { list, rules: { deny: [], ask: [] }, notes: [untrusted], warnings: [], untrusted };
}

const hooksOfInstalled = (plugin: string): Promise<Hook[]> =>
  pluginHooks(plugin, []).catch((error) => {
    throw new AgentdError('config', `${messageOf(error)}\nCorrect it, or run: agentd plugin rm ${basename(plugin)}`);
  });

/** The code that reads skills is loaded only if there is a folder of them. */
export async function loadSkills(search: Search, plugins: string[]): Promise<Skills> {
  const folders = await skillLocations(search, plugins);
  if (folders.length === 0) return { list: [], problems: [], readableFolders: [] };
  return (await import('./skills/find.ts')).findSkills(folders, search.home);
}

/** The agent types of a run at this folder. */
export const typesAt = async (
  search: Omit<Search, 'pluginFolders'>,
  config: Config,
  tools: readonly ToolDefinition[],
): Promise<LoadedTypes> => {
  const pluginFolders = (await pluginsOf(search.home)).map((plugin) => join(plugin, 'agents'));
  return loadTypes({ ...search, pluginFolders }, config, tools);
};

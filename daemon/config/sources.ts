import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { ProjectTrust } from '../../shared/protocol/api.ts';
import { projectTrust } from './trust.ts';

/** Where a run's hooks, servers, skills and agents may come from, besides `config.toml`. */
export interface Sources {
  /** The folder of each installed plugin. */
  plugins: string[];
  /** Its files count only while it is trusted. */
  project: ProjectTrust;
}

export const pluginsPath = (home: string): string => join(home, 'plugins');

export async function pluginsOf(home: string): Promise<string[]> {
  const names = await readdir(pluginsPath(home)).catch(() => []);
  return names
    .filter((name) => !name.startsWith('.'))
    .map((name) => join(pluginsPath(home), name))
    .toSorted();
}

export const pluginAgentFolders = async (home: string): Promise<string[]> =>
  (await pluginsOf(home)).map((plugin) => join(plugin, 'agents'));

export const withPluginRoot = (text: string, plugin: string): string =>
  text.replace(/\$\{(?:CLAUDE|AGENTD)_PLUGIN_ROOT\}/g, () => plugin);

export async function sourcesOf(home: string, cwd: string): Promise<Sources> {
  const [plugins, project] = await Promise.all([pluginsOf(home), projectTrust(home, cwd)]);
  return { plugins, project };
}

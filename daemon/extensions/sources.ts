import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { ProjectTrust } from '../../shared/protocol/api.ts';
import { projectTrust } from '../policy/trust.ts';

/** Where a run's hooks, servers, skills and agents may come from, besides `config.toml`. */
export interface Sources {
  /** The folder of each installed plugin. */
  plugins: string[];
  /** Its files count only while it is trusted. */
  project: ProjectTrust;
}

export const pluginsPath = (home: string): string => join(home, 'plugins');

export async function sourcesOf(home: string, cwd: string): Promise<Sources> {
  const [names, project] = await Promise.all([readdir(pluginsPath(home)).catch(() => []), projectTrust(home, cwd)]);
  const plugins = names.filter((name) => !name.startsWith('.')).map((name) => join(pluginsPath(home), name));
  return { plugins: plugins.toSorted(), project };
}

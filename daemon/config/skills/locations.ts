import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Search } from '../agent-types/discover.ts';
import { type Location, standardFolders } from '../agent-types/folders.ts';

export interface SkillLocation extends Location {
  /** The folder of the plugin that it is in. */
  plugin?: string;
}

/** The folders of skills that exist, in the order of precedence. */
export async function skillLocations({ cwd, home, userHome }: Search, plugins: string[]): Promise<SkillLocation[]> {
  const opencode: Location[] = userHome ? [{ path: join(userHome, '.config/opencode/skills'), origin: 'user' }] : [];
  const locations: SkillLocation[] = [
    ...standardFolders('skills', cwd, home, userHome),
    ...opencode,
    ...(await Promise.all(plugins.map(skillLocationInPlugin))),
  ];
  const found = await Promise.all(locations.map(({ path }) => exists(path)));
  return locations.filter((_, index) => found[index]);
}

/** A plugin may be a single skill. */
export async function skillLocationInPlugin(plugin: string): Promise<SkillLocation> {
  return { path: (await exists(join(plugin, 'SKILL.md'))) ? plugin : join(plugin, 'skills'), origin: 'plugin', plugin };
}

const exists = (path: string): Promise<boolean> => stat(path).then(Boolean, () => false);

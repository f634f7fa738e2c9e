import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { type Place, PRODUCTS, projectFolders, type Search } from '../agent-types/discover.ts';

export interface SkillPlace extends Place {
  /** The folder of the plugin that it is in. */
  plugin?: string;
}

/** The folders of skills that exist, in the order of precedence. */
export async function skillPlaces({ cwd, home, userHome }: Search, plugins: string[]): Promise<SkillPlace[]> {
  const under = (folder: string) => PRODUCTS.map((product) => join(folder, product, 'skills'));
  const own = [
    join(home, 'skills'),
    ...(userHome ? [...under(userHome), join(userHome, '.config/opencode/skills')] : []),
  ];
  const project = projectFolders(cwd).toReversed().flatMap(under);
  const places: SkillPlace[] = [
    ...project.filter((path) => !own.includes(path)).map((path) => ({ path, origin: 'project' as const })),
    ...own.map((path) => ({ path, origin: 'user' as const })),
    ...(await Promise.all(plugins.map(placeInPlugin))),
  ];
  const found = await Promise.all(places.map(({ path }) => exists(path)));
  return places.filter((_, index) => found[index]);
}

/** A plugin may be a single skill. */
export async function placeInPlugin(plugin: string): Promise<SkillPlace> {
  return { path: (await exists(join(plugin, 'SKILL.md'))) ? plugin : join(plugin, 'skills'), origin: 'plugin', plugin };
}

const exists = (path: string): Promise<boolean> => stat(path).then(Boolean, () => false);

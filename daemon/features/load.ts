// What every run asks: is there a hook or a skill? Only if so is the code for them loaded.
import type { Search } from '../config/agent-types/discover.ts';
import type { Config } from '../config/schema.ts';
import { skillPlaces } from '../config/skills/places.ts';
import type { Sources } from '../config/sources.ts';
import type { Setting } from '../runtime/services.ts';

export async function loadHooks(config: Config, sources: Sources): Promise<Setting['hooks']> {
  const hasFile = sources.project.files.some(({ path }) => path.endsWith('hooks.toml'));
  if (config.hooks.length + sources.plugins.length === 0 && !hasFile) return undefined;
  return (await import('./hooks/gather.ts')).gatherHooks(config, sources);
}

export async function loadSkills(search: Search, plugins: string[]): Promise<Setting['skills']> {
  const places = await skillPlaces(search, plugins);
  if (places.length === 0) return { list: [], problems: [], opened: [] };
  return (await import('../config/skills/find.ts')).findSkills(places, search.home);
}

// What every run asks: is there a hook or a skill? Only if so is the code for them loaded.
import type { Config } from '../config/schema.ts';
import type { Setting } from '../supervisor/services.ts';
import type { Search } from '../types/discover.ts';
import { skillPlaces } from './skills/places.ts';
import type { Sources } from './sources.ts';

export async function loadHooks(config: Config, sources: Sources): Promise<Setting['hooks']> {
  const hasFile = sources.project.files.some(({ path }) => path.endsWith('hooks.toml'));
  if (config.hooks.length + sources.plugins.length === 0 && !hasFile) return undefined;
  return (await import('./hooks/gather.ts')).gatherHooks(config, sources);
}

export async function loadSkills(search: Search, plugins: string[]): Promise<Setting['skills']> {
  const places = await skillPlaces(search, plugins);
  if (places.length === 0) return { list: [], problems: [], opened: [] };
  return (await import('./skills/find.ts')).findSkills(places, search.home);
}

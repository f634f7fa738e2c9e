import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { isObject, objectOf, textOf } from '../../../shared/domain/json.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { Plugin } from '../../../shared/protocol/extensions.ts';
import { loadTypes } from '../../config/agent-types/load.ts';
import { jsonAt, manifestOf, pluginHooks, textAt } from '../../config/plugin-files.ts';
import { configSchema } from '../../config/schema.ts';
import { findSkills } from '../../config/skills/find.ts';
import { skillLocationInPlugin } from '../../config/skills/locations.ts';
import type { Services } from '../../runtime/turn.ts';

/** The file in an installed plugin that holds its source. */
export const ORIGIN_FILE = '.agentd-origin';

const UNREAD_KEYS = ['commands', 'agents', 'skills', 'mcpServers', 'lspServers'];
/** Paths that agentd reads anyway, so a manifest that names them needs no warning. */
const USUAL_PLACE = /^(?:\.\/)?(?:(?:agents|skills)(?:\/.*)?|\.mcp\.json)$/;

/** Throws if a file that names programs cannot be read. */
export async function describePlugin({ home, tools }: Services, folder: string): Promise<Plugin> {
  const warnings: string[] = [];
  const { keys } = await manifestOf(folder);
  const hooks = await pluginHooks(folder, warnings);
  const servers = await serversOf(join(folder, '.mcp.json'));
  const location = await skillLocationInPlugin(folder);
  const skills = await findSkills(existsSync(location.path) ? [location] : [], home);
  const agents = join(folder, 'agents');
  const search = { cwd: agents, home: agents, userHome: undefined, pluginFolders: [agents] };
  const { types, problems } = await loadTypes(search, { ...configSchema.parse({}), file: 'config.toml' }, tools);

  const isUnusual = (path: unknown) => path !== undefined && !(typeof path === 'string' && USUAL_PLACE.test(path));
  const unread = UNREAD_KEYS.filter((key) => [keys[key]].flat().some(isUnusual));
  if (unread.length > 0) warnings.push(`These keys of its manifest are not read: ${unread.join(', ')}.`);
  if (existsSync(join(folder, 'commands')))
    warnings.push('Its commands folder is not read: agentd has no such commands.');
  return {
    name: basename(folder),
    version: oneLine(textOf(keys.version), 300),
    description: oneLine(textOf(keys.description), 300),
    from: (await textAt(join(folder, ORIGIN_FILE)))?.trim() ?? '',
    agents: [...types.values()].filter(({ origin }) => origin === 'plugin').map(({ name }) => name),
    skills: skills.list.map(({ name }) => name),
    hooks: hooks.map(({ event, matcher, command }) => ({ event, matcher, command })),
    servers,
    warnings: [...warnings, ...skills.problems, ...problems.filter((problem) => problem.startsWith(folder))].map(
      (warning) => warning.replaceAll(`${folder}/`, ''),
    ),
  };
}

/** Gives all of each server's settings, since a variable can decide what runs as much as the command does. */
async function serversOf(path: string): Promise<Plugin['servers']> {
  const json = (await jsonAt(path)) ?? {};
  if (!isObject(json)) throw new AgentdError('config', `${path} must be an object with mcpServers.`);
  const { mcpServers, ...others } = json;
  const entries = [...Object.entries(objectOf(mcpServers)), ...Object.entries(others)];
  return entries.flatMap(([name, settings]) => (isObject(settings) ? { name, settings } : []));
}

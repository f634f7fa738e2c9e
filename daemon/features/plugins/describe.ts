import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { isObject, objectOf, textOf } from '../../../shared/domain/json.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { Plugin } from '../../../shared/protocol/extensions.ts';
import { loadTypes } from '../../config/agent-types/load.ts';
import { hooksInJson } from '../../config/hook-files.ts';
import type { Hook } from '../../config/hooks.ts';
import { declaredBy } from '../../config/own-hooks.ts';
import { optionVariable } from '../../config/placeholders.ts';
import { jsonAt, manifestIn, manifestOf, pluginHooks, textAt } from '../../config/plugin-files.ts';
import { configSchema } from '../../config/schema.ts';
import { findSkills } from '../../config/skills/find.ts';
import { skillLocationInPlugin } from '../../config/skills/locations.ts';
import { workflowsOfPlugin } from '../../config/workflows.ts';
import type { Services } from '../../runtime/turn.ts';

/** The file in an installed plugin that holds its source. */
export const ORIGIN_FILE = '.agentd-origin';

const UNREAD_KEYS = [
  'commands',
  'agents',
  'skills',
  'mcpServers',
  'lspServers',
  'outputStyles',
  'workflows',
  'experimental',
  'channels',
  'dependencies',
];
const UNREAD_PARTS = ['commands', 'bin', 'monitors', 'output-styles', 'settings.json', '.lsp.json'];
/** Paths that agentd reads anyway, so a manifest that names them needs no warning. */
const USUAL_PLACE = /^(?:\.\/)?(?:(?:agents|skills|workflows)(?:\/.*)?|\.mcp\.json)$/;

/** Throws if a file that names programs cannot be read. */
export async function describePlugin({ home, tools }: Services, folder: string): Promise<Plugin> {
  const warnings: string[] = [];
  const { keys } = await manifestOf(folder);
  const hooks = await pluginHooks(folder, warnings);
  const servers = await serversOf(join(folder, '.mcp.json'));
  const location = await skillLocationInPlugin(folder);
  const skills = await findSkills(existsSync(location.path) ? [location] : [], home);
  const scripts = await workflowsOfPlugin(folder);
  const agents = join(folder, 'agents');
  const search = { cwd: agents, home: agents, userHome: undefined, pluginFolders: [agents] };
  const { types, problems } = await loadTypes(search, { ...configSchema.parse({}), file: 'config.toml' }, tools);

  const own = [...types.values()].filter(({ origin }) => origin === 'plugin');
  const shown = hooks.map((hook) => describeHook(hook));
  const declared = [
    ...own.flatMap((type) => (type.hooks ?? []).map((one) => ({ ...one, scope: `the agent ${type.name}` }))),
    ...skills.list.flatMap((skill) => declaredBy(skill).map((one) => ({ ...one, scope: `the skill ${skill.name}` }))),
  ];
  for (const { source, declared: json, scope } of declared)
    shown.push(...hooksInJson(source, JSON.parse(json), warnings).map((hook) => describeHook(hook, scope)));
  for (const { key, fallback } of manifestIn(folder, keys).options)
    warnings.push(
      `Its option ${oneLine(key, 60)} is read from ${optionVariable(oneLine(key, 60))}${fallback === undefined ? ', which you must export' : ', if you export that'}.`,
    );

  const isUnusual = (path: unknown) => path !== undefined && !(typeof path === 'string' && USUAL_PLACE.test(path));
  const unread = UNREAD_KEYS.filter((key) => [keys[key]].flat().some(isUnusual));
  if (unread.length > 0) warnings.push(`These keys of its manifest are not read: ${unread.join(', ')}.`);
  const parts = UNREAD_PARTS.filter((name) => existsSync(join(folder, name)));
  if (parts.length > 0) warnings.push(`These parts of it are not used: ${parts.join(', ')}.`);
  return {
    name: basename(folder),
    version: oneLine(textOf(keys.version), 300),
    description: oneLine(textOf(keys.description), 300),
    from: (await textAt(join(folder, ORIGIN_FILE)))?.trim() ?? '',
    agents: own.map(({ name }) => name),
    skills: skills.list.map(({ name }) => name),
    workflows: scripts.workflows.map(({ name }) => name),
    hooks: shown,
    servers,
    warnings: [
      ...warnings,
      ...skills.problems,
      ...scripts.problems,
      ...problems.filter((problem) => problem.startsWith(folder)),
    ].map((warning) => warning.replaceAll(`${folder}/`, '')),
  };
}

const describeHook = ({ event, matcher, command, args, if: rule }: Hook, scope?: string): Plugin['hooks'][number] => ({
  event,
  matcher,
  command,
  args,
  if: rule,
  scope,
});

/** Gives all of each server's settings, since a variable can decide what runs as much as the command does. */
async function serversOf(path: string): Promise<Plugin['servers']> {
  const json = (await jsonAt(path)) ?? {};
  if (!isObject(json)) throw new AgentdError('config', `${path} must be an object with mcpServers.`);
  const { mcpServers, ...others } = json;
  const entries = [...Object.entries(objectOf(mcpServers)), ...Object.entries(others)];
  return entries.flatMap(([name, settings]) => (isObject(settings) ? { name, settings } : []));
}

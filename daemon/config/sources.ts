import { readdir } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import { AgentdError, messageOf } from '../../shared/domain/errors.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { pluginsPath } from '../../shared/node/home.ts';
import type { ToolDefinition } from '../../shared/tools/definition.ts';
import type { Search } from './agent-types/discover.ts';
import type { Problem } from './agent-types/folders.ts';
import { type LoadedTypes, loadTypes } from './agent-types/load.ts';
import type { Anchors } from './claude-rules.ts';
import {
  claudeSettingsOf,
  guardsInSettings,
  PROJECT_CLAUDE_SETTINGS,
  pluginsInSettings,
  readGuards,
  TO_IGNORE_SETTINGS,
} from './claude-settings.ts';
import { type Externals, loadExternals } from './external/load.ts';
import { hooksInToml } from './hook-files.ts';
import type { Hooks } from './hooks.ts';
import { jsonAt, type Manifest, manifestIn, manifestOf, pluginHooks } from './plugin-files.ts';
import type { Config } from './schema.ts';
import type { Skills } from './skills/find.ts';
import { skillLocations } from './skills/locations.ts';
import { PROJECT_HOOKS, type Project, projectAt, type ProjectFile, whyUntrusted } from './trust.ts';

export type { Hooks };

/** Where a run's hooks, servers, skills and agents may come from, besides `config.toml`. */
export interface Sources {
  home: string;
  userHome: string | undefined;
  /** The folder of each installed plugin. */
  plugins: string[];
  manifests: Map<string, Manifest>;
  /** Each of its files counts only while it is trusted. */
  project: Project;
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

export async function sourcesOf(home: string, cwd: string, userHome?: string): Promise<Sources> {
  const [plugins, project] = await Promise.all([pluginsOf(home), projectAt(home, cwd, userHome)]);
  const manifests = new Map<string, Manifest>();
  // A manifest that cannot be read is reported with the plugin's hooks.
  await Promise.allSettled(
    plugins.map(async (plugin) => manifests.set(plugin, manifestIn(plugin, (await manifestOf(plugin)).keys))),
  );
  return { home, userHome, plugins, manifests, project, toolAliases: new Map() };
}

/** A file of the user's, or a trusted one, that cannot be read stops the run, since it may hold a guard. */
export async function loadHooks(config: Config, sources: Sources): Promise<Hooks> {
  const [{ claudeSettings, claudeFolder }, { plugins, project }] = [config, sources];
  const settings = claudeSettings && claudeFolder ? await claudeSettingsOf(claudeFolder) : [];
  const inFiles = await Promise.all([
    ...settings.map((path) => usersSettings(path, sources)),
    claudeSettings ? subfoldersSettings(project, settings) : {},
    ...guardFilesOf(project, config).map(async (file) =>
      file.state === 'trusted' ? projectsGuards(project, file) : skipped(file),
    ),
    ...plugins.map(hooksOfInstalled),
  ]);
  const parts: Partial<Hooks>[] = [
    { list: config.hooks.map((hook) => ({ ...hook, source: config.file })) },
    ...inFiles,
  ];
  const all = <Item>(pick: (part: Partial<Hooks>) => Item[] | undefined) => parts.flatMap((part) => pick(part) ?? []);
  return {
    list: all(({ list }) => list),
    rules: { deny: all(({ rules }) => rules?.deny), ask: all(({ rules }) => rules?.ask) },
    notes: all(({ notes }) => notes),
    warnings: all(({ warnings }) => warnings),
  };
}

export const guardFilesOf = ({ files }: Project, config: Config): ProjectFile[] =>
  files.filter(
    ({ name }) => name === PROJECT_HOOKS || (config.claudeSettings && PROJECT_CLAUDE_SETTINGS.includes(name)),
  );

export async function projectsGuards(project: Project, { name, path, content }: ProjectFile): Promise<Partial<Hooks>> {
  const guards =
    name === PROJECT_HOOKS
      ? { list: await hooksInToml(path, content) }
      : await ofClaudes(async () => readGuards(path, content, anchorsIn(project, '.')));
  return { ...guards, list: guards.list?.map((hook) => ({ ...hook, isProjects: true })) };
}

/**
 * Claude Code starts a relative path from the working folder. That is the one here or, for an agent in a worktree, the one
 * there. The workspace's root counts too, since a run in a subfolder may use all of the workspace.
 */
const anchorsIn = ({ root, folder }: Project, base: string): Anchors => ({
  base,
  folders: ['.', ...(folder === root ? [] : [`./${relative(root, folder)}`]), folder],
});

/** Claude Code would follow these if it were started here. */
async function subfoldersSettings({ root, folder }: Project, followed: string[]): Promise<Partial<Hooks>> {
  const path = join(folder, '.claude/settings.json');
  if (folder === root || followed.includes(path) || !guardsInSettings(await jsonAt(path).catch(() => {}))) return {};
  return { notes: [`The hooks and rules in ${path} are not in force: agentd follows only those in ${root}/.claude.`] };
}

function skipped({ name, path, state, fault }: ProjectFile): Partial<Hooks> {
  const what =
    name === PROJECT_HOOKS ? `The hooks in ${path} did not run` : `The hooks and rules in ${path} are not in force`;
  return { notes: [fault ? `${what}. ${fault}` : `${what}: ${whyUntrusted(state)}. See \`agentd trust\`.`] };
}

const usersSettings = (path: string, { manifests, project }: Sources): Promise<Partial<Hooks>> =>
  ofClaudes(async () => {
    const settings = await jsonAt(path);
    const guards = readGuards(path, guardsInSettings(settings) ?? '{}', anchorsIn(project, dirname(path)));
    const added = [...manifests.values()].map(({ name }) => name);
    const missing = oneLine(
      pluginsInSettings(settings)
        .filter((name) => !added.includes(name))
        .join(', '),
      300,
    );
    if (missing)
      guards.warnings.push(
        `${path} turns on plugins that agentd lacks: ${missing}. Their hooks need \`agentd plugin add\`.`,
      );
    return guards;
  });

const ofClaudes = (read: () => Promise<Partial<Hooks>>): Promise<Partial<Hooks>> =>
  read().catch((error) => {
    throw new AgentdError('config', `${messageOf(error)}\n${TO_IGNORE_SETTINGS}`);
  });

async function hooksOfInstalled(plugin: string): Promise<Partial<Hooks>> {
  const warnings: string[] = [];
  const list = await pluginHooks(plugin, warnings).catch((error) => {
    throw new AgentdError('config', `${messageOf(error)}\nCorrect it, or run: agentd plugin rm ${basename(plugin)}`);
  });
  return { list, warnings };
}

/** The code that reads skills is loaded only if there is a folder of them. */
export async function loadSkills(search: Search, plugins: string[]): Promise<Skills> {
  const folders = await skillLocations(search, plugins);
  if (folders.length === 0) return { list: [], problems: [], readableFolders: [] };
  return (await import('./skills/find.ts')).findSkills(folders, search.home);
}

/** The agent types of a run at this folder, and the external agents that some of them stand for. */
export const typesAt = async (
  { env, ...search }: Omit<Search, 'pluginFolders' | 'userHome'> & { env: Record<string, string> },
  config: Config,
  tools: readonly ToolDefinition[],
): Promise<LoadedTypes & { externals: Externals }> => {
  const { home, cwd } = search;
  const problems: Problem[] = [];
  const [plugins, project] = await Promise.all([pluginsOf(home), projectAt(home, cwd, env.HOME)]);
  const externals = await loadExternals(config, project, env, problems);
  const pluginFolders = plugins.map((plugin) => join(plugin, 'agents'));
  const loaded = await loadTypes({ ...search, userHome: env.HOME, pluginFolders }, config, tools, externals, problems);
  return { ...loaded, externals };
};

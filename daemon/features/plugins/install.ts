// A plugin is put together in a hidden folder, shown, and then moved into place by one rename.
import { existsSync, renameSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm, rmdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { pluginsPath } from '../../../shared/node/home.ts';
import type { Caller } from '../../../shared/protocol/api.ts';
import type { Plugin } from '../../../shared/protocol/extensions.ts';
import { pluginDataPath } from '../../config/placeholders.ts';
import { manifestOf } from '../../config/plugin-files.ts';
import { pluginsOf } from '../../config/sources.ts';
import type { Services } from '../../runtime/turn.ts';
import { describePlugin, ORIGIN_FILE } from './describe.ts';
import { fetchPlugin } from './fetch.ts';

const NAME = /^[a-z0-9][\w.-]{0,63}$/i;
const SCRATCH = '.scratch-';

export interface PluginRequest {
  caller: Caller;
  source: string;
  name?: string;
  replace: boolean;
}

export interface Staged {
  plugin: Plugin;
  install(): Promise<void>;
}

const discard = (folder: string): Promise<void> => rm(folder, { recursive: true, force: true }).catch(() => {});

/** Fetches a plugin for the user to review. It is deleted if `gone` aborts before it is installed. */
export async function stagePlugin(services: Services, request: PluginRequest, gone: AbortSignal): Promise<Staged> {
  const scratch = await makeScratch(services);
  const fetched = join(scratch, '.fetched');
  let folder = fetched;
  try {
    const from = await fetchPlugin(services, request.caller, request.source, fetched, gone);
    const name = nameOf(request.name ?? (await manifestOf(fetched)).keys.name, from);
    const target = pluginsPath(services.home, name);
    const checkFree = () => {
      if (!request.replace && existsSync(target))
        throw new AgentdError('conflict', `There is a plugin named ${name} already. Add --replace, or --name OTHER.`);
    };
    checkFree();
    folder = join(scratch, name);
    await rename(fetched, folder);
    await discard(join(folder, ORIGIN_FILE));
    await writeFile(join(folder, ORIGIN_FILE), `${from}\n`);
    const plugin = await describePlugin(services, folder);
    checkNotEmpty(plugin);
    gone.throwIfAborted();
    gone.addEventListener('abort', () => void discard(scratch));
    return {
      plugin,
      async install() {
        checkFree();
        // Synchronous, so that no run starts between the two renames without the plugin's hooks.
        if (existsSync(target)) renameSync(target, join(scratch, '.replaced'));
        renameSync(folder, target);
        await discard(scratch);
      },
    };
  } catch (error) {
    await discard(scratch);
    if (!(error instanceof AgentdError)) throw error;
    throw new AgentdError(error.code, `${messageOf(error).replaceAll(`${folder}/`, '')} Nothing was added.`);
  }
}

export async function removePlugin(services: Services, name: string): Promise<void> {
  const plugins = await pluginsOf(services.home);
  const folder = plugins.find((path) => basename(path) === name);
  if (!folder)
    throw new AgentdError('unknown', `There is no plugin "${oneLine(name, 64)}". \`agentd plugin list\` names them.`);
  const scratch = await makeScratch(services);
  await rename(folder, join(scratch, name));
  await Promise.all([discard(scratch), discard(pluginDataPath(folder))]);
  // The folder above goes with the last plugin's data.
  await rmdir(dirname(pluginDataPath(folder))).catch(() => {});
}

export async function listPlugins(services: Services): Promise<{ plugins: Plugin[]; problems: string[] }> {
  const [plugins, problems]: [Plugin[], string[]] = [[], []];
  for (const folder of await pluginsOf(services.home)) {
    await describePlugin(services, folder).then(
      (plugin) => plugins.push(plugin),
      (error) => problems.push(messageOf(error)),
    );
  }
  return { plugins, problems };
}

/** Also clears away what an earlier daemon left. */
async function makeScratch({ home, markVariable }: Services): Promise<string> {
  const plugins = pluginsPath(home);
  const own = SCRATCH + markVariable;
  await mkdir(plugins, { recursive: true });
  const stale = (await readdir(plugins)).filter((name) => name.startsWith(SCRATCH) && !name.startsWith(own));
  await Promise.all(stale.map((name) => discard(join(plugins, name))));
  return mkdtemp(join(plugins, own));
}

function nameOf(given: unknown, from: string): string {
  const name = typeof given === 'string' ? given : basename(from.replace(/(?:\/?\.git)?\/*(?:#.*)?$/, ''));
  if (NAME.test(name)) return name;
  throw new AgentdError(
    'usage',
    `"${oneLine(name, 80)}" cannot name a plugin. Give --name with up to 64 letters, digits, dots and hyphens.`,
  );
}

function checkNotEmpty({ agents, skills, workflows, hooks, servers, warnings, from }: Plugin): void {
  if ([agents, skills, workflows, hooks, servers].some((list) => list.length > 0)) return;
  const advice =
    'A plugin has agents/, skills/, SKILL.md, workflows/, hooks.toml, hooks/hooks.json or .mcp.json. From a collection of plugins, add the folder of one.';
  throw new AgentdError('usage', [`${from} brings nothing.`, ...warnings.slice(0, 5), advice].join(' '));
}

// The values that hooks, servers, skills and agent files may name, such as ${CLAUDE_PLUGIN_ROOT}.
import { basename, dirname, join } from 'node:path';
import type { AgentType } from '../../shared/domain/agent-type.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { isInside } from '../../shared/node/paths.ts';
import { fillRuntimeVariables } from './agent-types/prompt.ts';
import type { Sources } from './sources.ts';

export type Variables = Record<string, string>;

export interface Context {
  sources: Sources;
  env: Variables;
}

const PLACEHOLDER = /\$\{(user_config\.)?(\w+)\}/g;

/** It outlasts the plugin's updates. The folder above it is hidden, and so is taken for no plugin. */
export const pluginDataPath = (plugin: string): string => join(dirname(plugin), '.data', basename(plugin));

export const optionVariable = (key: string): string => `CLAUDE_PLUGIN_OPTION_${key.toUpperCase()}`;

export const pluginHolding = ({ plugins }: Sources, path: string): string | undefined =>
  plugins.find((plugin) => isInside(plugin, path));

/** Claude Code calls a plugin's agent type `PLUGIN:NAME`. Undefined for any other type. */
export function qualifiedName(sources: Sources, { name, source, origin }: AgentType): string | undefined {
  const plugin = origin === 'plugin' && sources.manifests.get(pluginHolding(sources, source) ?? '');
  return plugin ? `${plugin.name}:${name}` : undefined;
}

/** For a program. A plugin's option has the value of the user's variable, or else its default. */
export function variablesFor(
  { sources, env }: Context,
  { plugin, skill }: { plugin?: string; skill?: string },
): Variables {
  const paths = {
    PROJECT_DIR: sources.project.root,
    ...(plugin && { PLUGIN_ROOT: plugin, PLUGIN_DATA: pluginDataPath(plugin) }),
    ...(skill && { SKILL_DIR: skill }),
  };
  const variables: Variables = {};
  for (const [name, path] of Object.entries(paths)) variables[`AGENTD_${name}`] = variables[`CLAUDE_${name}`] = path;
  for (const { key, fallback } of sources.manifests.get(plugin ?? '')?.options ?? []) {
    const value = env[optionVariable(key)] ?? fallback;
    if (value !== undefined) variables[optionVariable(key)] = value;
  }
  return variables;
}

/** For text that a model reads, which gets no sensitive option. */
export function variablesForText(context: Context, where: { plugin?: string; skill?: string }): Variables {
  const variables = variablesFor(context, where);
  for (const { key, isSensitive } of context.sources.manifests.get(where.plugin ?? '')?.options ?? [])
    if (isSensitive) variables[optionVariable(key)] = '(withheld)';
  return variables;
}

/** Puts the values in as plain text. An unknown variable stays as it is written, but an option must have a value. */
export const fillPlaceholders = (text: string, variables: Variables): string =>
  text.replace(PLACEHOLDER, (typed, isOption: string | undefined, name: string) => {
    if (isOption) return optionIn(variables, name);
    return Object.hasOwn(variables, name) ? (variables[name] ?? typed) : typed;
  });

export function optionIn(variables: Variables, key: string): string {
  const value = variables[optionVariable(key)];
  if (value !== undefined) return value;
  const shown = oneLine(key, 60);
  throw new AgentdError('config', `The plugin's option ${shown} has no value. Export ${optionVariable(shown)}.`);
}

/** A type's prompt, with the values that are known only when an agent starts. */
export const promptOf = (context: Context, type: AgentType, record: AgentRecord): string =>
  fillRuntimeVariables(withPluginValues(context, type), record);

export function withPluginValues(context: Context, { prompt, source, origin }: AgentType): string {
  if (origin !== 'plugin') return prompt;
  return fillPlaceholders(prompt, variablesForText(context, { plugin: pluginHolding(context.sources, source) }));
}

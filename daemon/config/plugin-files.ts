// The files in which a plugin says what it is and what it runs.
import { readFile, stat } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { AgentdError, messageOf } from '../../shared/domain/errors.ts';
import { isObject, type JsonObject, objectOf, parseJson, textOf } from '../../shared/domain/json.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { isInside } from '../../shared/node/paths.ts';
import { hooksInJson, hooksInToml } from './hook-files.ts';
import type { Hook } from './hooks.ts';

const MAX_FILE_BYTES = 2 ** 20;
const MANIFESTS = ['plugin.json', '.claude-plugin/plugin.json', '.codex-plugin/plugin.json'];

/** Undefined if there is no such file. */
export async function textAt(path: string): Promise<string | undefined> {
  const found = await stat(path).catch(() => undefined);
  if (!found?.isFile()) return undefined;
  if (found.size > MAX_FILE_BYTES) throw new AgentdError('config', `${path} is over 1 MiB. Make it smaller.`);
  return legacyHookDecode(await readFile(path), 'utf-8');
}

export async function jsonAt(path: string): Promise<unknown> {
  const text = await textAt(path);
  if (text === undefined) return undefined;
  const strict = parseJson(text);
  if (strict !== undefined) return strict;
  const { default: JSON5 } = await import('json5');
  try {
    return JSON5.parse(text.trim() || '{}');
  } catch (error) {
    throw new AgentdError('config', `${path} is not valid JSON: ${oneLine(messageOf(error), 200)}.`);
  }
}

export async function manifestOf(plugin: string): Promise<{ path: string; keys: JsonObject }> {
  for (const path of MANIFESTS.map((name) => join(plugin, name))) {
    const keys = await jsonAt(path);
    if (isObject(keys)) return { path, keys };
  }
  return { path: plugin, keys: {} };
}

export interface Manifest {
  /** The name that its author gave it, which Claude Code's names for its tools and agents hold. */
  name: string;
  /** What its `userConfig` declares. */
  options: { key: string; fallback: string | undefined; isSensitive: boolean }[];
}

export function manifestIn(plugin: string, { name, userConfig }: JsonObject): Manifest {
  const options = Object.entries(objectOf(userConfig)).map(([key, option]) => {
    const { default: fallback, required, sensitive } = objectOf(option);
    return { key, fallback: fallback?.toString() ?? (required ? undefined : ''), isSensitive: Boolean(sensitive) };
  });
  return { name: textOf(name) || basename(plugin), options };
}

/** Both a run and the review before a plugin is added use this, so what is shown is what runs. */
export async function pluginHooks(plugin: string, warnings: string[]): Promise<Hook[]> {
  const toml = join(plugin, 'hooks.toml');
  const [text, manifest] = await Promise.all([textAt(toml), manifestOf(plugin)]);
  const hooks = text === undefined ? [] : await hooksInToml(toml, text);
  const declared = [manifest.keys.hooks].flat();
  const named = declared.filter((entry) => typeof entry === 'string').map((path) => resolve(plugin, path));
  for (const path of new Set([join(plugin, 'hooks/hooks.json'), ...named])) {
    const json = isInside(plugin, path) ? await jsonAt(path) : undefined;
    if (json !== undefined) hooks.push(...hooksInJson(path, json, warnings));
    else if (named.includes(path))
      throw new AgentdError('config', `${manifest.path} names hooks in ${path}, which is no file of the plugin.`);
  }
  for (const inline of declared.filter(isObject)) hooks.push(...hooksInJson(manifest.path, inline, warnings));
  return hooks.map((hook) => ({ ...hook, plugin }));
}

import { dirname } from 'node:path';
import { setImmediate as yieldToLoop } from 'node:timers/promises';
import type { AgentType } from '../../../shared/domain/agent-type.ts';
import { messageOf } from '../../../shared/domain/errors.ts';
import { packagePath } from '../../../shared/node/package.ts';
import type { Externals } from '../external/load.ts';
import type { Config } from '../schema.ts';
import { discover, type Search } from './discover.ts';
import { fileOf, isOffered } from './external.ts';
import { type FileCache, openFileCache } from './files.ts';
import { formatProblem, type Location, type Problem } from './folders.ts';
import type { AgentFile, ResolvedType } from './inherit.ts';
import { pathFrom } from './prompt.ts';
import {
  builtinNamed,
  linkSubagents,
  type LoadState,
  NO_FRONT_MATTER,
  readAgentFile,
  resolveType,
} from './resolver.ts';
import { toolNames } from './tool-names.ts';

export const BUILTIN_NAMES = ['agent', 'coder', 'explore', 'plan'];
const FILES_AT_ONCE = 32;
const DOCUMENTATION = /\/(readme|license|changelog|contributing|agents|claude)\b[^/]*$/i;

export interface LoadedTypes {
  /** The built-ins first, then the others in the order of precedence. */
  types: ReadonlyMap<string, AgentType>;
  /** The files and folders that could not be loaded. */
  broken: Problem[];
  /** The same, as lines for the user. */
  problems: string[];
}

let loadingBuiltins: Promise<AgentFile[]> | undefined;

export async function loadTypes(
  search: Search,
  config: Config,
  tools: readonly { name: string; comesWith?: string[] }[],
  externals: Externals = new Map(),
  problems: Problem[] = [],
): Promise<LoadedTypes> {
  const cache = openFileCache();
  loadingBuiltins ??= readBuiltins(cache);
  const [builtins, locations] = await Promise.all([loadingBuiltins, discover(search, problems)]);
  const state: LoadState = {
    cwd: search.cwd,
    config,
    tools: toolNames(tools.flatMap(({ name, comesWith }) => (comesWith ? [] : name))),
    cache,
    externals,
    candidates: new Map(builtins.map((file) => [file.name, [file]])),
    resolved: new Map(),
  };
  for (const file of await readAgentFiles(cache, locations, problems)) addCandidate(state, file, problems);
  // Last, so that a file of the same name replaces one, or extends it.
  for (const file of [...externals.values()].filter(isOffered).map(fileOf)) {
    const key = file.name.toLowerCase();
    if (builtinNamed(state, key)) problems.push({ path: file.path, message: `${key} is a built-in type. Rename it.` });
    else state.candidates.set(key, [...(state.candidates.get(key) ?? []), file]);
  }

  const chosen = new Map<string, ResolvedType>();
  for (const [index, [key, candidates]] of [...state.candidates].entries()) {
    const resolved = await resolveFirst(state, candidates, problems);
    if (resolved) chosen.set(key, resolved);
    if ((index + 1) % FILES_AT_ONCE === 0) await yieldToLoop();
  }
  await linkSubagents(state, chosen);
  const types = new Map([...chosen.values()].map(({ type }) => [type.name, type]));
  return { types, broken: problems, problems: problems.map(formatProblem) };
}

async function readBuiltins(cache: FileCache): Promise<AgentFile[]> {
  const read = (name: string) =>
    readAgentFile(cache, { path: packagePath(`daemon/config/agent-types/builtin/${name}.md`), origin: 'builtin' });
  try {
    return (await Promise.all(BUILTIN_NAMES.map(read))).filter((file) => file !== null);
  } catch (error) {
    loadingBuiltins = undefined;
    throw error;
  }
}

async function readAgentFiles(cache: FileCache, locations: Location[], problems: Problem[]): Promise<AgentFile[]> {
  const results: PromiseSettledResult<AgentFile | null>[] = [];
  for (let start = 0; start < locations.length; start += FILES_AT_ONCE) {
    const batch = locations.slice(start, start + FILES_AT_ONCE);
    results.push(...(await Promise.allSettled(batch.map((location) => readAgentFile(cache, location)))));
  }
  const files = results.flatMap((result) => (result.status === 'fulfilled' && result.value) || []);
  // A file that another uses as its prompt is not an agent file.
  const prompts = new Set(files.map(({ path, definition }) => pathFrom(path, definition.promptPath ?? '.')));
  for (const [index, { path, origin }] of locations.entries()) {
    if (prompts.has(path)) continue;
    const result = results[index];
    const isDocumentation = origin !== 'option' && DOCUMENTATION.test(path);
    if (result?.status === 'rejected') problems.push({ path, message: messageOf(result.reason) });
    else if (!result?.value && !isDocumentation) problems.push({ path, message: NO_FRONT_MATTER });
  }
  return files.filter(({ path }) => !prompts.has(path));
}

/** Adds it to the candidates for its name: after the files found earlier, and before the built-in. */
function addCandidate(state: LoadState, file: AgentFile, problems: Problem[]): void {
  const { name, path, definition } = file;
  let candidates = state.candidates.get(name.toLowerCase()) ?? [];
  if (definition.disable || candidates.some((other) => other.path === path)) return;
  const builtin = builtinNamed(state, name);
  if (builtin && !definition.override) {
    const message = `${builtin.name} is a built-in type. Add "override: true" to replace it, or rename this.`;
    problems.push({ path, message });
    return;
  }
  // Or a repository that was just cloned could take the guards off one of the user's types.
  const guard = definition.hooks ? 'hooks' : (definition.verify || definition.protect) && 'a check';
  const displaced = guard && file.origin !== 'project' ? candidates.filter(({ origin }) => origin === 'project') : [];
  for (const other of displaced)
    problems.push({
      path: other.path,
      message: `${path} is named ${name} too, and has ${guard}, so it comes first. Rename one.`,
    });
  candidates = candidates.filter((other) => !displaced.includes(other));
  const sibling = candidates.find((other) => dirname(other.path) === dirname(path));
  if (sibling) problems.push({ path, message: `${sibling.path} is named ${name} too, and comes first. Rename one.` });
  candidates.splice(builtin ? -1 : candidates.length, 0, { ...file, name: builtin?.name ?? name });
  state.candidates.set(name.toLowerCase(), candidates);
}

async function resolveFirst(
  state: LoadState,
  candidates: AgentFile[],
  problems: Problem[],
): Promise<ResolvedType | undefined> {
  for (const file of candidates) {
    try {
      return await resolveType(state, file);
    } catch (error) {
      problems.push({ path: file.path, message: messageOf(error) });
    }
  }
  return undefined;
}

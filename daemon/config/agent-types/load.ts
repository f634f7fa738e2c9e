import { dirname } from 'node:path';
import { setImmediate as yieldToLoop } from 'node:timers/promises';
import type { AgentType } from '../../../shared/domain/agent-type.ts';
import { messageOf } from '../../../shared/domain/errors.ts';
import { packagePath } from '../../../shared/node/package.ts';
import type { Config } from '../schema.ts';
import { discover, type Place, type Search } from './discover.ts';
import { type Files, openFiles } from './files.ts';
import type { Resolved, Source } from './inherit.ts';
import { pathFrom } from './prompt.ts';
import { builtinNamed, type Library, NO_FRONT_MATTER, readSource, resolveSource } from './resolver.ts';
import { linkSubagents } from './subagents.ts';
import { toolNames } from './tool-names.ts';

const BUILTIN_NAMES = ['agent', 'coder', 'explore', 'plan'];
const FILES_AT_ONCE = 32;
const DOCUMENTATION = /\/(readme|license|changelog|contributing|agents|claude)\b[^/]*$/i;

export interface LoadedTypes {
  /** The built-ins first, then the others in the order of precedence. */
  types: ReadonlyMap<string, AgentType>;
  /** What could not be loaded. Each begins with its path and a colon. */
  problems: string[];
}

let builtins: Promise<Source[]> | undefined;

export async function loadTypes(
  search: Search,
  config: Config,
  tools: readonly { name: string; comesWith?: string[] }[],
): Promise<LoadedTypes> {
  const problems: string[] = [];
  const files = openFiles();
  builtins ??= readBuiltins(files);
  const [own, places] = await Promise.all([builtins, discover(search, problems)]);
  const library: Library = {
    cwd: search.cwd,
    config,
    tools: toolNames(tools.flatMap(({ name, comesWith }) => (comesWith ? [] : name))),
    files,
    sources: new Map(own.map((source) => [source.name, [source]])),
    resolved: new Map(),
  };
  for (const source of await readSources(files, places, problems)) shelve(library, source, problems);

  const chosen = new Map<string, Resolved>();
  for (const [index, [key, rivals]] of [...library.sources].entries()) {
    const resolved = await firstThatLoads(library, rivals, problems);
    if (resolved) chosen.set(key, resolved);
    if ((index + 1) % FILES_AT_ONCE === 0) await yieldToLoop();
  }
  await linkSubagents(library, chosen);
  return { types: new Map([...chosen.values()].map(({ type }) => [type.name, type])), problems };
}

async function readBuiltins(files: Files): Promise<Source[]> {
  const read = (name: string) =>
    readSource(files, { path: packagePath(`daemon/config/agent-types/builtin/${name}.md`), origin: 'builtin' });
  try {
    return (await Promise.all(BUILTIN_NAMES.map(read))).filter((source) => source !== null);
  } catch (error) {
    builtins = undefined;
    throw error;
  }
}

async function readSources(files: Files, places: Place[], problems: string[]): Promise<Source[]> {
  const results: (Source | string)[] = [];
  for (let start = 0; start < places.length; start += FILES_AT_ONCE) {
    const read = (place: Place) => readSource(files, place).then((source) => source ?? NO_FRONT_MATTER, messageOf);
    results.push(...(await Promise.all(places.slice(start, start + FILES_AT_ONCE).map(read))));
  }
  const prompts = new Set(
    results.map((result) => typeof result !== 'string' && pathFrom(result.path, result.draft.promptPath ?? '.')),
  );
  return places.flatMap(({ path, origin }, index) => {
    const result = results[index] ?? [];
    if (prompts.has(path)) return [];
    if (typeof result !== 'string') return result;
    const isDocumentation = result === NO_FRONT_MATTER && origin !== 'option' && DOCUMENTATION.test(path);
    if (!isDocumentation) problems.push(`${path}: ${result}`);
    return [];
  });
}

/** Puts it after the other files of its name, and before the built-in. */
function shelve(library: Library, source: Source, problems: string[]): void {
  const { name, path, draft } = source;
  const rivals = library.sources.get(name.toLowerCase()) ?? [];
  if (draft.disable || rivals.some((rival) => rival.path === path)) return;
  const builtin = builtinNamed(library, name);
  if (builtin && !draft.override) {
    problems.push(`${path}: ${builtin.name} is a built-in type. Add "override: true" to replace it, or rename this.`);
    return;
  }
  const twin = rivals.find((rival) => dirname(rival.path) === dirname(path));
  if (twin) problems.push(`${path}: ${twin.path} is named ${name} too, and comes first. Rename one.`);
  rivals.splice(builtin ? -1 : rivals.length, 0, { ...source, name: builtin?.name ?? name });
  library.sources.set(name.toLowerCase(), rivals);
}

async function firstThatLoads(library: Library, rivals: Source[], problems: string[]): Promise<Resolved | undefined> {
  for (const source of rivals) {
    try {
      return await resolveSource(library, source);
    } catch (error) {
      problems.push(`${source.path}: ${messageOf(error)}`);
    }
  }
  return undefined;
}

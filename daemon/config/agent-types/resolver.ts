// Turns agent files into types, following their references to other files: `extend` and `subagents`.
import { basename, dirname, parse } from 'node:path';
import type { AgentType } from '../../../shared/domain/agent-type.ts';
import { messageOf } from '../../../shared/domain/errors.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { Externals } from '../external/load.ts';
import type { Config } from '../schema.ts';
import { AGENT_FILE } from './discover.ts';
import { checkCanExtend } from './external.ts';
import type { FileCache } from './files.ts';
import type { Location } from './folders.ts';
import { type AgentFile, inherit, type ResolvedType } from './inherit.ts';
import { MAX_EXTEND_DEPTH, MAX_FILES } from './limits.ts';
import { pathFrom, readPromptFile } from './prompt.ts';
import type { ToolNames } from './tool-names.ts';

export const NO_FRONT_MATTER = 'it has no front matter. Begin it with its keys between two lines of ---.';

/** The state of one call of `loadTypes`. */
export interface LoadState {
  cwd: string;
  config: Config;
  tools: ToolNames;
  cache: FileCache;
  externals: Externals;
  /** The files that define each name, in order of precedence. The keys are in lower case. */
  candidates: Map<string, AgentFile[]>;
  resolved: Map<AgentFile, ResolvedType>;
}

export async function readAgentFile(cache: FileCache, location: Location): Promise<AgentFile | null> {
  const definition = await cache.definition(location.path);
  return definition && { ...location, definition, name: definition.name ?? nameOfFile(location.path) };
}

function nameOfFile(path: string): string {
  const { name, ext } = parse(path);
  const folder = basename(dirname(path));
  // Kimi CLI's agents each have a folder, with an `agent.yaml` in it.
  const isNamedByFolder = name === 'agent' && ext.startsWith('.y') && folder !== 'agents';
  return oneLine(isNamedByFolder ? folder : name.replace(/\.agent$/, ''), 64);
}

export const builtinNamed = ({ candidates }: LoadState, name: string): AgentFile | undefined =>
  candidates.get(name.toLowerCase())?.find(({ origin }) => origin === 'builtin');

/** `chain` holds the paths of the files that extend this one, to detect a cycle. */
export async function resolveType(state: LoadState, file: AgentFile, chain: string[] = []): Promise<ResolvedType> {
  const known = state.resolved.get(file);
  if (known) return known;
  const { path, definition, origin } = file;
  const paths = [...chain, path];
  if (chain.includes(path))
    throw new Error(`extend goes in a circle: ${paths.map((link) => basename(link)).join(' > ')}. Remove one.`);
  if (chain.length > MAX_EXTEND_DEPTH) throw new Error(`extend goes over ${MAX_EXTEND_DEPTH} files deep. Use fewer.`);

  const builtin = async (name: string) => {
    const found = origin !== 'builtin' && builtinNamed(state, name);
    return found ? (await resolveType(state, found)).type : undefined;
  };
  const base = definition.extend ? await baseOf(state, file, definition.extend) : undefined;
  const resolved = inherit(file, {
    ...state,
    base: base && (await resolveType(state, base, paths)),
    coder: await builtin('coder'),
    template: definition.promptPath
      ? await readPromptFile(state.cache, file, definition.promptPath, state.cwd)
      : definition.prompt,
    // Callers rely on `explore` being read-only, so a project's override cannot make it writable.
    mustBeReadOnly: origin === 'project' && Boolean((await builtin(file.name))?.readOnly),
  });
  const { external } = resolved.type;
  if (external && base) checkCanExtend(definition, external);
  // Or a repository that was just cloned could hand every run to another vendor.
  if (external && origin === 'project') {
    if (builtinNamed(state, file.name))
      throw new Error(`a project cannot replace a built-in type with ${external}. Give this one another name.`);
    if (!state.externals.get(external)?.isDeclared)
      throw new Error(
        `a project may extend ${external} only if you have declared it. Add the line [external.${external}] to ${state.config.file}.`,
      );
  }
  const hidden = state.candidates.get(file.name.toLowerCase())?.find((other) => other.external)?.external;
  if (hidden && hidden !== external)
    resolved.type.warnings.push(`It hides the external agent ${hidden}. To run that, rename this.`);
  state.resolved.set(file, resolved);
  return resolved;
}

async function baseOf(state: LoadState, file: AgentFile, extend: string): Promise<AgentFile> {
  const isPath = /[/\\]/.test(extend) || AGENT_FILE.test(extend);
  if (isPath) return readReferencedFile(state, { path: pathFrom(file.path, extend), origin: file.origin });
  const candidates = state.candidates.get(extend.toLowerCase()) ?? [];
  // A type that extends its own name extends the next one in order of precedence.
  const next = candidates[candidates.findIndex(({ path }) => path === file.path) + 1];
  const named = file.origin === 'builtin' ? builtinNamed(state, extend) : next;
  const base = extend.toLowerCase() === 'default' ? builtinNamed(state, 'agent') : named;
  if (base) return base;
  const { fault } = state.externals.get(extend.toLowerCase()) ?? {};
  if (fault) throw new Error(`it extends ${extend}, which cannot run. ${fault}`);
  throw new Error(`it extends "${oneLine(extend, 64)}", which is no other type. Name a type, or a file's path.`);
}

async function readReferencedFile({ cache }: LoadState, location: Location): Promise<AgentFile> {
  const file = await readAgentFile(cache, location).catch((error) => {
    throw new Error(`${location.path}: ${messageOf(error)}`);
  });
  if (!file) throw new Error(`${location.path}: ${NO_FRONT_MATTER}`);
  return file;
}

/**
 * Replaces each type's `subagents` with exact type names, and adds the subagents that are given by path to `types`.
 * The keys of `types` are names in lower case.
 */
export async function linkSubagents(state: LoadState, types: Map<string, ResolvedType>): Promise<void> {
  const renamed = new Map<AgentType, Map<string, string | null>>();
  // The loop also visits the types that `addSubagent` adds.
  for (const { type, subagentFiles } of types.values()) {
    const names = new Map<string, string | null>();
    renamed.set(type, names);
    for (const file of type.subagents.length ? subagentFiles : []) {
      const name = await addSubagent(state, types, type, file).catch((error) => {
        type.warnings.push(`Its subagent ${file.name} cannot be loaded: ${messageOf(error)}`);
        return null;
      });
      names.set(file.name, name);
    }
  }
  for (const { type } of types.values()) {
    if (type.subagents === '*' || type.subagents.length === 0) continue;
    const own = renamed.get(type);
    const wanted = type.subagents.flatMap((name) => (own?.has(name) ? (own.get(name) ?? []) : name));
    const unknown = wanted.filter((name) => !types.has(name.toLowerCase()));
    if (unknown.length) type.warnings.push(`These subagents are no types: ${oneLine(unknown.join(', '), 300)}.`);
    type.subagents = wanted.flatMap((name) => types.get(name.toLowerCase())?.type.name ?? []);
  }
}

/** Returns the subagent's type name: its own, or `owner:name` if another file has taken that. */
async function addSubagent(
  state: LoadState,
  types: Map<string, ResolvedType>,
  owner: AgentType,
  { description, ...file }: ResolvedType['subagentFiles'][number],
): Promise<string> {
  const typeNamed = (name: string) => types.get(name.toLowerCase())?.type;
  const name = [file.name, `${owner.name.split(':')[0]}:${file.name}`].find(
    (choice) => (typeNamed(choice)?.source ?? file.path) === file.path,
  );
  if (!name) throw new Error('its name is taken. Give it another.');
  let type = typeNamed(name);
  if (!type) {
    if (types.size > 2 * MAX_FILES) throw new Error(`there are over ${2 * MAX_FILES} types. Remove some.`);
    const resolved = await resolveType(state, { ...(await readReferencedFile(state, file)), name });
    types.set(name.toLowerCase(), resolved);
    type = resolved.type;
  }
  if (description) Object.assign(type, { description, whenToUse: '' });
  return name;
}

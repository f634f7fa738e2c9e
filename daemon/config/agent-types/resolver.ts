// Follows `extend` from file to file.
import { basename, dirname, parse } from 'node:path';
import { messageOf } from '../../../shared/domain/errors.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { Config } from '../schema.ts';
import type { Place } from './discover.ts';
import type { Files } from './files.ts';
import { inherit, type Resolved, type Source } from './inherit.ts';
import { MAX_EXTEND_DEPTH } from './limits.ts';
import { pathFrom, readPromptFile } from './prompt.ts';
import type { ToolNames } from './tool-names.ts';

const IS_PATH = /[/\\]|\.(md|markdown|ya?ml|toml)$/i;

export const NO_FRONT_MATTER = 'it has no front matter. Begin it with its keys between two lines of ---.';

export interface Library {
  cwd: string;
  config: Config;
  tools: ToolNames;
  files: Files;
  /** By name in lower case, each list in the order of precedence. */
  sources: Map<string, Source[]>;
  resolved: Map<Source, Resolved>;
}

export async function readSource(files: Files, place: Place): Promise<Source | null> {
  const draft = await files.draft(place.path);
  return draft && { ...place, draft, name: draft.name ?? nameOfFile(place.path) };
}

function nameOfFile(path: string): string {
  const { name, ext } = parse(path);
  const folder = basename(dirname(path));
  // Kimi CLI's agents each have a folder, with an `agent.yaml` in it.
  const isNamedByFolder = name === 'agent' && ext.startsWith('.y') && folder !== 'agents';
  return oneLine(isNamedByFolder ? folder : name.replace(/\.agent$/, ''), 64);
}

export const builtinNamed = ({ sources }: Library, name: string): Source | undefined =>
  sources.get(name.toLowerCase())?.find(({ origin }) => origin === 'builtin');

/** `chain` holds the files that wait for this one. */
export async function resolveSource(library: Library, source: Source, chain: string[] = []): Promise<Resolved> {
  const known = library.resolved.get(source);
  if (known) return known;
  const { path, draft, origin } = source;
  const longer = [...chain, path];
  if (chain.includes(path))
    throw new Error(`extend goes in a circle: ${longer.map((file) => basename(file)).join(' > ')}. Remove one.`);
  if (chain.length > MAX_EXTEND_DEPTH) throw new Error(`extend goes over ${MAX_EXTEND_DEPTH} files deep. Use fewer.`);

  const builtin = async (name: string) => {
    const found = origin !== 'builtin' && builtinNamed(library, name);
    return found ? (await resolveSource(library, found)).type : undefined;
  };
  const base = draft.extend ? await baseOf(library, source, draft.extend) : undefined;
  const resolved = inherit(source, {
    ...library,
    base: base && (await resolveSource(library, base, longer)),
    coder: await builtin('coder'),
    template: draft.promptPath
      ? await readPromptFile(library.files, source, draft.promptPath, library.cwd)
      : draft.prompt,
    // Whoever asks for `explore` counts on its changing nothing, whatever the project says.
    mustBeReadOnly: origin === 'project' && Boolean((await builtin(source.name))?.readOnly),
  });
  library.resolved.set(source, resolved);
  return resolved;
}

async function baseOf(library: Library, source: Source, extend: string): Promise<Source> {
  if (IS_PATH.test(extend)) return sourceAt(library, { path: pathFrom(source.path, extend), origin: source.origin });
  const rivals = library.sources.get(extend.toLowerCase()) ?? [];
  // A type that extends its own name means the one that it hides.
  const next = rivals[rivals.findIndex(({ path }) => path === source.path) + 1];
  const base =
    extend.toLowerCase() === 'default'
      ? builtinNamed(library, 'agent')
      : source.origin === 'builtin'
        ? builtinNamed(library, extend)
        : next;
  if (base) return base;
  throw new Error(`it extends "${oneLine(extend, 64)}", which is no other type. Name a type, or a file's path.`);
}

/** A file that another one refers to. */
export async function sourceAt({ files }: Library, place: Place): Promise<Source> {
  const source = await readSource(files, place).catch((error) => {
    throw new Error(`${place.path}: ${messageOf(error)}`);
  });
  if (!source) throw new Error(`${place.path}: ${NO_FRONT_MATTER}`);
  return source;
}

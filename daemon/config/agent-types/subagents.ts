import type { AgentType } from '../../../shared/domain/agent-type.ts';
import { messageOf } from '../../../shared/domain/errors.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { Resolved } from './inherit.ts';
import { MAX_FILES } from './limits.ts';
import { type Library, resolveSource, sourceAt } from './resolver.ts';

/**
 * Makes each type's `subagents` the exact names of types, and adds to `types` those that are given by their files.
 * The keys of `types` are names in lower case.
 */
export async function linkSubagents(library: Library, types: Map<string, Resolved>): Promise<void> {
  const renamed = new Map<AgentType, Map<string, string | null>>();
  // This also visits those that are added on the way.
  for (const { type, subagentFiles } of types.values()) {
    const names = new Map<string, string | null>();
    renamed.set(type, names);
    for (const file of type.subagents.length ? subagentFiles : []) {
      const name = await addFile(library, types, type, file).catch((error) => {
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

/** Gives the name that it is known by: its own, or where that is another file's, `owner:name`. */
async function addFile(
  library: Library,
  types: Map<string, Resolved>,
  owner: AgentType,
  { description, ...file }: Resolved['subagentFiles'][number],
): Promise<string> {
  const holder = (name: string) => types.get(name.toLowerCase())?.type;
  const name = [file.name, `${owner.name.split(':')[0]}:${file.name}`].find(
    (choice) => (holder(choice)?.source ?? file.path) === file.path,
  );
  if (!name) throw new Error('its name is taken. Give it another.');
  let type = holder(name);
  if (!type) {
    if (types.size > 2 * MAX_FILES) throw new Error(`there are over ${2 * MAX_FILES} types. Remove some.`);
    const resolved = await resolveSource(library, { ...(await sourceAt(library, file)), name });
    types.set(name.toLowerCase(), resolved);
    type = resolved.type;
  }
  if (description) Object.assign(type, { description, whenToUse: '' });
  return name;
}

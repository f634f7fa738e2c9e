import type { ProcessScope } from '../../domain/process-scope.ts';
import { groupExists } from './signal.ts';
import type { ProcessEntry, ProcessTable } from './source.ts';

/** Processes under keys such as `parent 7`, `group 7` and `session 7`, and under each level of their marks. */
type ProcessIndex = Map<string, ProcessEntry[]>;

/** Many scopes share one table, and each should cost only as much as its own processes. */
const indexes = new WeakMap<ProcessTable, ProcessIndex>();

/**
 * The processes of a scope: those that carry its mark, are in one of its groups or are `known` (pid to start tick), and
 * all that descend from those or share a session with them. Oldest first.
 * An empty group leaves the scope, as its id may be reused.
 */
export function membersOf(
  scope: ProcessScope,
  table: ProcessTable,
  known?: ReadonlyMap<number, number>,
): ProcessEntry[] {
  const index = indexes.get(table) ?? buildIndex(table);
  indexes.set(table, index);
  const members = new Set<ProcessEntry>();
  const add = (entry: ProcessEntry): void => {
    if (entry.startTick >= scope.since && entry.pid !== process.pid) members.add(entry);
  };
  const followed = new Set<string>();
  const follow = (key: string): void => {
    if (!followed.has(key)) index.get(key)?.forEach(add);
    followed.add(key);
  };

  follow(`${scope.mark.variable}=${scope.mark.value}`);
  for (const group of scope.groups) {
    if (index.has(`group ${group}`) || groupExists(group)) follow(`group ${group}`);
    else scope.groups.delete(group);
  }
  for (const [pid, startTick] of known ?? []) {
    const entry = table.get(pid);
    if (entry?.startTick === startTick) add(entry);
  }
  // The loop also visits the members that it adds.
  for (const { pid, session } of members) {
    follow(`parent ${pid}`);
    if (isCommandSession(session, scope, table)) follow(`session ${session}`);
  }
  return [...members].sort((a, b) => a.startTick - b.startTick || a.pid - b.pid);
}

export const membersWith = (scope: ProcessScope, extraPids: number[], table: ProcessTable): ProcessEntry[] => [
  ...new Set([...membersOf(scope, table), ...extraPids.flatMap((pid) => table.get(pid) ?? [])]),
];

function buildIndex(table: ProcessTable): ProcessIndex {
  const index: ProcessIndex = new Map();
  for (const entry of table.values()) {
    if (entry.marks === null) continue;
    const { parent, group, session, marks } = entry;
    for (const key of [`parent ${parent}`, `group ${group}`, `session ${session}`, ...marks.flatMap(levelsOf)]) {
      const entries = index.get(key);
      if (entries) entries.push(entry);
      else index.set(key, [entry]);
    }
  }
  return index;
}

/** `NAME=a/1` gives itself, `NAME=` and `NAME=a`. */
function levelsOf(mark: string): string[] {
  const levels = [mark, mark.slice(0, mark.indexOf('=') + 1)];
  for (let at = mark.indexOf('/'); at !== -1; at = mark.indexOf('/', at + 1)) levels.push(mark.slice(0, at));
  return levels;
}

/** This process's session holds unrelated processes, as does one older than the scope, such as a terminal's. */
function isCommandSession(session: number, scope: ProcessScope, table: ProcessTable): boolean {
  const began = table.get(session)?.startTick ?? scope.since;
  return session > 1 && session !== table.get(process.pid)?.session && began >= scope.since;
}

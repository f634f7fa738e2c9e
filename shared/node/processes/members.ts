import type { ProcessScope } from '../../domain/process-scope.ts';
import { groupExists } from './signal.ts';
import type { ProcessEntry, ProcessTable } from './table.ts';

/** Processes by what ties them to a scope: `parent 7`, `group 7`, `session 7`, or a mark and each level above it. */
type Ties = Map<string, ProcessEntry[]>;

/** Many scopes share one table, and each should cost only as much as its own processes. */
const tiesOfTables = new WeakMap<ProcessTable, Ties>();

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
  const ties = tiesOfTables.get(table) ?? tiesOf(table);
  tiesOfTables.set(table, ties);
  const members = new Set<ProcessEntry>();
  const add = (entry: ProcessEntry): void => {
    if (entry.startTick >= scope.since && entry.pid !== process.pid) members.add(entry);
  };
  const followed = new Set<string>();
  const follow = (tie: string): void => {
    if (!followed.has(tie)) ties.get(tie)?.forEach(add);
    followed.add(tie);
  };

  follow(`${scope.mark.variable}=${scope.mark.value}`);
  for (const group of scope.groups) {
    if (ties.has(`group ${group}`) || groupExists(group)) follow(`group ${group}`);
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

function tiesOf(table: ProcessTable): Ties {
  const ties: Ties = new Map();
  for (const entry of table.values()) {
    if (entry.marks === null) continue;
    const { parent, group, session, marks } = entry;
    for (const tie of [`parent ${parent}`, `group ${group}`, `session ${session}`, ...marks.flatMap(levelsOf)]) {
      const tied = ties.get(tie);
      if (tied) tied.push(entry);
      else ties.set(tie, [entry]);
    }
  }
  return ties;
}

/** `NAME=a/1` gives itself, `NAME=` and `NAME=a`. */
function levelsOf(mark: string): string[] {
  const levels = [mark, mark.slice(0, mark.indexOf('=') + 1)];
  for (let at = mark.indexOf('/'); at !== -1; at = mark.indexOf('/', at + 1)) levels.push(mark.slice(0, at));
  return levels;
}

/** The caller's session is shared with strangers, and so is one that began before the scope, such as a terminal's. */
function isCommandSession(session: number, scope: ProcessScope, table: ProcessTable): boolean {
  const began = table.get(session)?.startTick ?? scope.since;
  return session > 1 && session !== table.get(process.pid)?.session && began >= scope.since;
}

import type { Mark, ProcessScope } from '../../domain/process-scope.ts';
import { groupExists } from './signal.ts';
import type { ProcessEntry, ProcessTable } from './table.ts';

/** Names a process for as long as the machine runs, even if its pid is reused. */
export const keyOf = (entry: ProcessEntry): string => `${entry.pid}:${entry.startTick}`;

/**
 * The processes of a scope: those that carry its mark, are in one of its groups or are `known` by key, and all that
 * descend from those or share a session with them. Empty groups are dropped from the scope, as their ids get reused.
 */
export function membersOf(scope: ProcessScope, table: ProcessTable, known?: ReadonlySet<string>): ProcessEntry[] {
  for (const group of scope.groups) if (!groupExists(group)) scope.groups.delete(group);
  const carriesMark = markMatcher(scope.mark);
  const candidates = [...table.values()].filter(
    (entry) => entry.marks !== null && entry.startTick >= scope.since && entry.pid !== process.pid,
  );
  const members = new Map<number, ProcessEntry>();
  const sessions = new Set<number>();
  const belongs = (entry: ProcessEntry): boolean | undefined =>
    members.has(entry.parent) ||
    sessions.has(entry.session) ||
    scope.groups.has(entry.group) ||
    entry.marks?.some(carriesMark) ||
    (!!known?.size && known.has(keyOf(entry)));

  for (let before = -1; members.size > before; ) {
    before = members.size;
    for (const entry of candidates) {
      if (members.has(entry.pid) || !belongs(entry)) continue;
      members.set(entry.pid, entry);
      if (isCommandSession(entry.session, scope, table)) sessions.add(entry.session);
    }
  }
  return [...members.values()];
}

function markMatcher({ variable, value }: Mark): (entry: string) => boolean {
  const exact = `${variable}=${value}`;
  const below = value === '' ? exact : `${exact}/`;
  return (entry) => entry === exact || entry.startsWith(below);
}

/** The caller's session is shared with strangers, and so is one that began before the scope, such as a terminal's. */
function isCommandSession(session: number, scope: ProcessScope, table: ProcessTable): boolean {
  const began = table.get(session)?.startTick ?? scope.since;
  return session > 1 && session !== table.get(process.pid)?.session && began >= scope.since;
}

import type { ProcessScope } from '../../domain/process-scope.ts';
import { membersWith } from './members.ts';
import type { ProcessTable } from './source.ts';
import { scanProcesses, source } from './table.ts';

/** Every running agent is checked about once a second, and one scan serves them all. */
const SCAN_REUSE_MS = 500;

let recent: { at: number; since: number; table: Promise<ProcessTable> } | undefined;

/** The bytes that a scope and `extraPids` use together if that is over the limit, else null. */
export async function isOverMemory(
  scope: ProcessScope,
  extraPids: number[],
  limitBytes: number,
): Promise<number | null> {
  const entries = membersWith(scope, extraPids, await recentTable(scope.since));
  if (entries.reduce((sum, entry) => sum + entry.residentBytes, 0) <= limitBytes) return null;

  // That counts a shared page once for each process. A fair share is slow to read, so it only confirms.
  let used = 0;
  for (const entry of entries) used += await source.ownBytes(entry);
  return used > limitBytes ? used : null;
}

function recentTable(since: number): Promise<ProcessTable> {
  const now = performance.now();
  if (!recent || recent.since > since || now - recent.at > SCAN_REUSE_MS) {
    recent = { at: now, since, table: scanProcesses(since) };
  }
  return recent.table;
}

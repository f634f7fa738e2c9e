import { readFile } from 'node:fs/promises';
import type { ProcessScope } from '../../domain/process-scope.ts';
import { membersWith } from './members.ts';
import { readStat } from './proc.ts';
import { type ProcessEntry, type ProcessTable, scanProcesses } from './table.ts';

/** Every running agent is checked about once a second, and one scan serves them all. */
const SCAN_REUSE_MS = 500;

let recent: { at: number; since: number; table: Promise<ProcessTable> } | undefined;
let pageBytes: number | undefined;

/** The bytes that a scope and `extraPids` use together if that is over the limit, else null. Always null without /proc. */
export async function isOverMemory(
  scope: ProcessScope,
  extraPids: number[],
  limitBytes: number,
): Promise<number | null> {
  const entries = membersWith(scope, extraPids, await recentTable(scope.since));
  if (entries.reduce((sum, entry) => sum + residentBytes(entry), 0) <= limitBytes) return null;

  // RSS counts a shared page once for each process. PSS divides it fairly but is slow to read, so it only confirms.
  let used = 0;
  for (const entry of entries) used += await proportionalBytes(entry);
  return used > limitBytes ? used : null;
}

function recentTable(since: number): Promise<ProcessTable> {
  const now = performance.now();
  if (!recent || recent.since > since || now - recent.at > SCAN_REUSE_MS) {
    recent = { at: now, since, table: scanProcesses(since) };
  }
  return recent.table;
}

export function residentBytes(entry: ProcessEntry): number {
  // Node does not tell the page size, but gives its own resident size in bytes.
  pageBytes ??= 2 ** Math.round(Math.log2(process.memoryUsage.rss() / (readStat(process.pid)?.residentPages ?? 1)));
  return entry.residentPages * pageBytes;
}

async function proportionalBytes(entry: ProcessEntry): Promise<number> {
  const rollup = await readFile(`/proc/${entry.pid}/smaps_rollup`, 'utf8').catch(() => '');
  const kibibytes = /^Pss:\s+(\d+)/m.exec(rollup)?.[1];
  if (kibibytes) return Number(kibibytes) * 1024;
  return readStat(entry.pid) ? residentBytes(entry) : 0;
}

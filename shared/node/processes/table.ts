// The one table of processes, whichever source the system has for it.
import { existsSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { procSource } from './proc.ts';
import { psSource } from './ps.ts';
import type { ProcessEntry, ProcessSource, ProcessTable } from './source.ts';

const MOST_ANCESTORS = 200;

export const source: ProcessSource = existsSync('/proc/self/stat') ? procSource : psSource;

let lastScan: Promise<unknown> = Promise.resolve();
let nextScan: { since: number; table: Promise<ProcessTable> } | undefined;

/** The live processes, from a scan that begins after this call and is shared by all who ask until then. */
export function scanProcesses(since: number): Promise<ProcessTable> {
  nextScan ??= { since, table: scanAfter(lastScan) };
  nextScan.since = Math.min(nextScan.since, since);
  lastScan = nextScan.table.catch(() => {});
  return nextScan.table;
}

/** A value for a scope's `since`: no process started from now on has an earlier start tick. */
export const currentTick = (): number => source.currentTick();

/** Tells a process from any other that has had or will have its pid. Null if it is gone. */
export const processIdentity = (pid: number): string | null => source.identity(pid);

/** A process, its parent, and so on. */
export async function lineageOf(pid: number): Promise<ProcessEntry[]> {
  const table = source.read ? undefined : await scanProcesses(0);
  const read = (pid: number) => source.read?.(pid) ?? table?.get(pid);
  const lineage: ProcessEntry[] = [];
  for (let entry = read(pid); entry && lineage.length < MOST_ANCESTORS; entry = read(entry.parent)) lineage.push(entry);
  return lineage;
}

async function scanAfter(previous: Promise<unknown>): Promise<ProcessTable> {
  await previous;
  await nextTurn();
  const since = nextScan?.since ?? 0;
  nextScan = undefined;
  return source.scan(since);
}

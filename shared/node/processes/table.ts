import { readdirSync } from 'node:fs';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { HAS_PROC, isThisUsers, type ProcessStat, readMarks, readProcFile, readStat } from './proc.ts';

/** How long a scan keeps the event loop before it lets others run. */
const SLICE_MS = 10;
/** By this age a forked process has called exec, so its marks are final and can be cached. */
const STABLE_AFTER_TICKS = 300;
const MAX_PASSES = 8;

export interface ProcessEntry extends ProcessStat {
  /** Null for a process that was not looked into: another user's, or one older than was asked for. */
  marks: string[] | null;
}

export type ProcessTable = ReadonlyMap<number, ProcessEntry>;

let cachedMarks = new Map<string, string[]>();
let lastScan: Promise<unknown> = Promise.resolve();
let nextScan: { since: number; table: Promise<ProcessTable> } | undefined;

/** The live processes, from a scan that begins after this call and is shared by all who ask until then. */
export function scanProcesses(since: number): Promise<ProcessTable> {
  if (!HAS_PROC) return Promise.resolve(new Map());
  nextScan ??= { since, table: scanAfter(lastScan) };
  nextScan.since = Math.min(nextScan.since, since);
  lastScan = nextScan.table.catch(() => {});
  return nextScan.table;
}

/** A value for a scope's `since`: no process started from now on has an earlier start tick. */
export function currentTick(): number {
  // Some sandboxes give every process a start tick of 0.
  if (!readStat(process.pid)?.startTick) return 0;
  const seconds = Number.parseFloat(readProcFile('uptime') ?? '0');
  return Math.max(0, Math.floor(seconds * 100) - 1);
}

/** Tells a process from any other that has had or will have its pid. Null if it is gone. */
export function processIdentity(pid: number): string | null {
  if (!HAS_PROC) return identityFromPs(pid);
  const stat = readStat(pid);
  return stat && `${readProcFile('sys/kernel/random/boot_id')?.trim()}:${pid}:${stat.startTick}`;
}

function identityFromPs(pid: number): string | null {
  const { spawnSync } = process.getBuiltinModule('node:child_process');
  const { stdout } = spawnSync('/bin/ps', ['-o', 'state=,lstart=', '-p', `${pid}`], { encoding: 'utf8', env: {} });
  const started = /^\s*[^Z\s]\S*\s+(.*\S)/.exec(stdout ?? '')?.[1];
  return started ? `${pid}:${started}` : null;
}

async function scanAfter(previous: Promise<unknown>): Promise<ProcessTable> {
  await previous;
  await nextTurn();
  const since = nextScan?.since ?? 0;
  nextScan = undefined;
  return scan(since);
}

/** Lists /proc again if a process ended meanwhile, as it may have forked first, or if one was inside an exec. */
async function scan(since: number): Promise<ProcessTable> {
  const table = new Map<number, ProcessEntry>();
  const finished = new Set<number>();
  const [cached, oldBefore] = [cachedMarks, currentTick() - STABLE_AFTER_TICKS];
  cachedMarks = new Map();
  let sliceEnd = performance.now() + SLICE_MS;
  for (let pass = 0, isComplete = false; !isComplete && pass < MAX_PASSES; pass++) {
    if (pass > 1) await sleep(1);
    isComplete = true;
    for (const pid of readdirSync('/proc').map(Number)) {
      if (!pid || finished.has(pid)) continue;
      const stat = readStat(pid);
      const identity = `${pid}:${stat?.startTick}`;
      const isWanted = stat !== null && (cached.has(identity) || (stat.startTick >= since && isThisUsers(pid)));
      const marks = cached.get(identity) ?? (isWanted && stat.mayHaveEnvironment ? readMarks(pid) : []);
      if (isWanted && marks && stat.startTick < oldBefore) cachedMarks.set(identity, marks);
      if (stat) table.set(pid, { ...stat, marks: isWanted ? (marks ?? []) : null });
      else table.delete(pid);
      if (marks) finished.add(pid);
      if (!stat || !marks) isComplete = false;
      if (performance.now() < sliceEnd) continue;
      await nextTurn();
      sliceEnd = performance.now() + SLICE_MS;
    }
  }
  return table;
}
